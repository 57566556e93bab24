import { fail } from "../../common/errors.js";
import type { Session } from "../../engine/session.js";

const LONGEST_ID = 256;

type Entry = { readonly session: Session; requests: number; timer?: NodeJS.Timeout };

export type Lease = Readonly<{ session: Session; release(): void }>;

export type SessionRequest = Readonly<{
  userId: string;
  id: string;
  /** It must be there already. */
  mustExist: boolean;
  /** Other requests may use it at the same time. */
  isShared: boolean;
  /** Asked when the request ends: for how long to keep the session, if at all. */
  secondsToKeep(session: Session): number;
}>;

/** The sessions that outlast a request. Each user has ids of their own. */
export class NamedSessions {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly most: number) {}

  find(userId: string, id: string): Session | undefined {
    return this.entries.get(`${userId} ${id}`)?.session;
  }

  lease({ userId, id, mustExist, isShared, secondsToKeep }: SessionRequest, open: () => Session): Lease {
    const key = `${userId} ${id}`;
    const entry = this.entries.get(key) ?? this.add(key, id, mustExist, open);
    if (entry.requests > 0 && !isShared) fail("SESSION_IS_LOCKED", `Session ${id} is in use by another request`);
    entry.requests++;
    clearTimeout(entry.timer);
    const close = (): void => {
      this.entries.delete(key);
      void entry.session.close();
    };
    const release = (): void => {
      if (--entry.requests > 0) return;
      const seconds = secondsToKeep(entry.session);
      if (seconds > 0) entry.timer = setTimeout(close, 1000 * seconds).unref();
      else close();
    };
    return { session: entry.session, release };
  }

  private add(key: string, id: string, mustExist: boolean, open: () => Session): Entry {
    if (id === "" || id.length > LONGEST_ID) fail("BAD_ARGUMENTS", `A session's id has 1 to ${LONGEST_ID} characters`);
    if (mustExist) {
      fail("SESSION_NOT_FOUND", `There is no session ${id}`, { hint: "it has timed out, or the server has restarted" });
    }
    if (this.entries.size >= this.most)
      fail("LIMIT_EXCEEDED", `The server has ${this.most} sessions, which is its limit`);
    const entry = { session: open(), requests: 0 };
    this.entries.set(key, entry);
    return entry;
  }

  async close(): Promise<void> {
    const entries = [...this.entries.values()];
    this.entries.clear();
    for (const { timer } of entries) clearTimeout(timer);
    await Promise.all(entries.map(({ session }) => session.close()));
  }
}

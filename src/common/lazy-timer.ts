import { performance } from "node:perf_hooks";
import { Roster } from "./roster.js";

/** A timer is set for real only if it is still wanted after this long, which most of a small query's are not. */
const GRACE_MS = 50;

const waiting = new Roster<LazyTimer>();
let isWatching = false;

function setWaitingTimers(): void {
  isWatching = false;
  for (const timer of waiting.takeAll()) timer.set();
}

/** A timeout that costs next to nothing if it is cancelled soon. It does not keep the process alive. */
export class LazyTimer {
  private timeout: NodeJS.Timeout | undefined;

  /** `dueAt` is on the clock of `performance.now`. */
  constructor(
    private readonly dueAt: number,
    private readonly expire: () => void,
  ) {
    if (dueAt - performance.now() < 2 * GRACE_MS) this.set();
    else {
      waiting.add(this);
      if (!isWatching) setTimeout(setWaitingTimers, GRACE_MS).unref();
      isWatching = true;
    }
  }

  set(): void {
    const left = Math.round(this.dueAt - performance.now());
    this.timeout = setTimeout(this.expire, Math.min(Math.max(left, 1), 2 ** 31 - 1)).unref();
  }

  cancel(): void {
    if (this.timeout) clearTimeout(this.timeout);
    else waiting.delete(this);
  }
}

import { fail } from "../common/errors.js";
import type * as ast from "../sql/ast.js";
import type { Quota, QuotaInterval } from "./entities.js";

export type Amounts = Partial<Record<ast.QuotaResource, number>>;

/** What a quota can be keyed by, for one client. */
export type QuotaKeys = Readonly<Record<ast.QuotaKey, string | undefined>>;

/** What one key has used of one quota in the present turn of one interval. */
export type Usage = Readonly<{ quota: string; key: string; seconds: number; endsAt: number; used: Amounts }>;

export type Account = Readonly<{ usage: Usage; limits: QuotaInterval["limits"] }>;

const SWEEP_ABOVE = 10_000;

/** The counts of a process. They are not stored, so a restart clears them. */
export class QuotaLedger {
  private readonly usages = new Map<string, Usage>();
  private sweepAt = SWEEP_ABOVE;

  /** Intervals follow the clock: one of an hour starts on the hour. */
  accounts(quotas: readonly Quota[], keys: QuotaKeys): Account[] {
    const now = Date.now();
    return quotas.flatMap((quota) => {
      const key = quota.keys.map((name) => keys[name]).find(Boolean) ?? "";
      if (key === "" && quota.keys.at(-1) === "client_key") {
        fail("QUOTA_REQUIRES_CLIENT_KEY", `Quota ${quota.name} needs a quota_key with each request`);
      }
      return quota.intervals.map(({ seconds, limits }) => {
        const id = JSON.stringify([quota.name, key, seconds]);
        let usage = this.usages.get(id);
        if (!usage || usage.endsAt <= now) {
          const endsAt = (Math.floor(now / 1000 / seconds) + 1) * seconds * 1000;
          usage = { quota: quota.name, key, seconds, endsAt, used: {} };
          if (this.usages.set(id, usage).size > this.sweepAt) this.sweep();
        }
        return { usage, limits };
      });
    });
  }

  /** Those whose intervals have not ended. */
  current(): Usage[] {
    this.sweep();
    return [...this.usages.values()];
  }

  forget(quota: string): void {
    for (const [id, usage] of this.usages) if (usage.quota === quota) this.usages.delete(id);
  }

  private sweep(): void {
    const now = Date.now();
    for (const [id, { endsAt }] of this.usages) if (endsAt <= now) this.usages.delete(id);
    this.sweepAt = SWEEP_ABOVE + 2 * this.usages.size;
  }
}

const entriesOf = (amounts: Amounts): [ast.QuotaResource, number][] =>
  Object.entries(amounts) as [ast.QuotaResource, number][];

/** Fails if `more`, on top of what has been used, would pass a limit. A limit of 0 only counts. */
export function checkQuotas(accounts: readonly Account[], more: Amounts): void {
  for (const { usage, limits } of accounts) {
    for (const [resource, limit] of entriesOf(limits)) {
      const total = (usage.used[resource] ?? 0) + (more[resource] ?? 0);
      if (limit === 0 || total <= limit) continue;
      fail(
        "QUOTA_EXCEEDED",
        `Quota ${usage.quota} for ${usage.seconds} s is used up: ${resource} = ${total}/${limit}`,
        {
          hint: `the interval ends at ${new Date(usage.endsAt).toISOString()}`,
        },
      );
    }
  }
}

export function chargeQuotas(accounts: readonly Account[], amounts: Amounts): void {
  for (const { usage } of accounts) {
    for (const [resource, amount] of entriesOf(amounts)) usage.used[resource] = (usage.used[resource] ?? 0) + amount;
  }
}

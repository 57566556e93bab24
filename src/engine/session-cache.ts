import type { Rights } from "../access/rights.js";
import { weakMemo } from "../common/memo.js";
import { type Settings, withSettings } from "../common/settings.js";
import type { SettingValues } from "./api.js";
import type { Protocol } from "./client.js";
import { PlanCache } from "./plan-cache.js";
import { SharedPlans } from "./shared-plans.js";

const MOST_OVERRIDES = 32;

const caches = weakMemo<Rights, Map<Protocol | undefined, SessionCache>>();

/**
 * What the sessions that have the same rights and protocol share. Any change of access makes new rights, so no plan
 * outlives the checks that it passed, or reaches another user.
 */
export class SessionCache {
  readonly plans = new PlanCache();
  readonly sharedPlans = new SharedPlans();
  private readonly overrides = new Map<string, Readonly<{ base: Settings; settings: Settings }>>();

  private constructor(readonly initialSettings: Settings) {}

  static of(rights: Rights, protocol: Protocol | undefined, base: Settings): SessionCache {
    const byProtocol = caches.get(rights) ?? new Map<Protocol | undefined, SessionCache>();
    let cache = byProtocol.get(protocol);
    if (!cache) {
      // Profiles bind the clients of a server only, so that whoever has the folder can mend one that locks all out.
      cache = new SessionCache(protocol ? rights.settings.initial(withSettings(base, protocol.settings)) : base);
      caches.set(rights, byProtocol.set(protocol, cache));
    }
    return cache;
  }

  /** Gives the same object for the same changes, by which a kept plan knows its settings. */
  overridden(base: Settings, changes: SettingValues): Settings {
    const key = JSON.stringify(Object.entries(changes).flat().map(String));
    const kept = this.overrides.get(key);
    if (kept?.base === base) return kept.settings;
    if (this.overrides.size >= MOST_OVERRIDES) this.overrides.clear();
    const settings = withSettings(base, changes);
    this.overrides.set(key, { base, settings });
    return settings;
  }
}

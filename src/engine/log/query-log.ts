import { resolve } from "node:path";
import { performance } from "node:perf_hooks";
import type { Rights } from "../../access/rights.js";
import { fail } from "../../common/errors.js";
import type { Description } from "../../explain/description.js";
import { breathe } from "../../pipeline/runtime/scheduler.js";
import { type LoggedRun, loggedRunOf, profileOf, type RunRecord } from "./record.js";
import { linesInFiles, linesInMemory, type RotatingLines } from "./rotating-lines.js";

/** In the files' names. A later format leaves these files alone or converts them. */
const FORMAT_VERSION = 1;
const FLUSH_INTERVAL_MS = 5000;
/** How long describing runs may hold the thread. */
const WRITE_SLICE_MS = 3;
/** Describing a run costs more than a tiny query does. So in a flood of those, only the latest keep their profiles. */
const MOST_QUICK_PROFILES = 64;
const QUICK_MS = 10;
/** On a busy server a tiny query spends its time waiting for others, so up to this its own work counts. */
const SLOW_MS = 1000;
/** So many runs are written without waiting for the interval, before they outlive a young collection. */
const BATCH = 128;

function isExpendable({ stats, error, settings, reports }: RunRecord): boolean {
  if (error || settings.log_processors_profiles || stats.elapsedMs >= SLOW_MS) return false;
  if (stats.elapsedMs < QUICK_MS) return true;
  let workMs = 0;
  for (const { lanes } of reports) for (const { counters } of lanes) for (const each of counters) workMs += each.workMs;
  return workMs < QUICK_MS;
}

function parsed<T>(line: string): T[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

/** A profile's line starts with this, so that it is found without parsing the others. */
const prefixOf = (queryId: string): string => `[${JSON.stringify(queryId)},`;

type Pending = { readonly record: RunRecord; run?: undefined } | { readonly run: LoggedRun; record?: undefined };

/** The statements that have ended, with their plans and profiles. Reading it always includes the latest. */
export class QueryLog {
  private pending: Pending[] = [];
  private timer: NodeJS.Timeout | undefined;
  private readonly runLines: RotatingLines;
  private readonly profileLines: RotatingLines;
  private readonly isDurable: boolean;

  /** A reader of a database keeps its own statements in memory, after those that the writer has stored. */
  constructor(path: string | undefined, readOnly: boolean, mostBytes: number) {
    this.isDurable = path !== undefined && !readOnly;
    const open = (name: string, generationBytes: number): RotatingLines => {
      const files =
        path === undefined
          ? undefined
          : linesInFiles(generationBytes, resolve(path, "log", `${name}-${FORMAT_VERSION}`));
      return files && !readOnly ? files : linesInMemory(generationBytes, files);
    };
    this.runLines = open("queries", mostBytes / 8);
    this.profileLines = open("profiles", (3 * mostBytes) / 8);
  }

  add(record: RunRecord): void {
    const { pending } = this;
    const aged = pending.push({ record }) - 1 - MOST_QUICK_PROFILES;
    const old = pending[aged]?.record;
    if (old && isExpendable(old)) pending[aged] = { run: loggedRunOf(old) };
    if (aged >= BATCH) this.writeQuietly(aged + 1);
    this.timer ??= setTimeout(() => this.flushQuietly(), FLUSH_INTERVAL_MS).unref();
  }

  async flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    for (let left = this.pending.length; left > 0 && this.pending.length > 0; ) {
      left -= this.writeSome(left);
      await breathe();
    }
  }

  /** Those that this user may see, oldest first. */
  runs(viewer: Rights): LoggedRun[] {
    return this.allRuns().filter(({ user }) => viewer.canSeeQueriesOf(user));
  }

  private allRuns(): LoggedRun[] {
    const stored = this.runLines.read().flatMap((line) => (line ? parsed<LoggedRun>(line) : []));
    return [...stored, ...this.pending.map(({ run, record }) => run ?? loggedRunOf(record))];
  }

  /** The descriptions of those of the runs that still have one. Of two runs with one id, the later counts. */
  descriptions(wanted: ReadonlySet<string>, viewer: Rights): Map<string, Description> {
    const queryIds = viewer.allows("SHOW QUERIES") ? wanted : this.ownedBy(viewer.user.name, wanted);
    const found = new Map<string, Description>();
    if (queryIds.size === 0) return found;
    const prefixes = new Set([...queryIds].map(prefixOf));
    for (const line of this.profileLines.read()) {
      if (!prefixes.has(line.slice(0, line.indexOf(',{"sql":') + 1))) continue;
      for (const [queryId, description] of parsed<[string, Description]>(line)) found.set(queryId, description);
    }
    for (const { record } of this.pending) {
      if (record && queryIds.has(record.stats.queryId)) found.set(record.stats.queryId, profileOf(record));
    }
    return found;
  }

  /** Clients choose their ids, so one that another user has used too is left out. */
  private ownedBy(user: string, queryIds: ReadonlySet<string>): Set<string> {
    const runs = this.allRuns().filter(({ queryId }) => queryIds.has(queryId));
    const owned = new Set(runs.map(({ queryId }) => queryId));
    for (const run of runs) if (run.user !== user) owned.delete(run.queryId);
    return owned;
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    if (this.isDurable) await this.flushQuietly();
  }

  /** A full disk must not fail anything for the sake of the log. */
  private flushQuietly(): Promise<void> {
    return this.flush().catch(() => undefined);
  }

  private writeQuietly(most: number): void {
    try {
      this.writeSome(most);
    } catch {
      // As above.
    }
  }

  /** Writes the oldest that are pending, and says how many. */
  private writeSome(most: number): number {
    const [runs, profiles]: string[][] = [[], []];
    const end = performance.now() + WRITE_SLICE_MS;
    try {
      for (const { run, record } of this.pending) {
        runs.push(JSON.stringify(run ?? loggedRunOf(record)));
        if (record && (record.pipelines.length > 0 || record.error))
          profiles.push(JSON.stringify([record.stats.queryId, profileOf(record)]));
        if (runs.length === most || (record && performance.now() >= end)) break;
      }
    } finally {
      this.pending.splice(0, runs.length);
    }
    try {
      this.runLines.append(runs);
      if (profiles.length > 0) this.profileLines.append(profiles);
    } catch (cause) {
      fail("CANNOT_WRITE_TO_FILE_DESCRIPTOR", `Cannot write the query log: ${(cause as Error).message}`, { cause });
    }
    return runs.length;
  }
}

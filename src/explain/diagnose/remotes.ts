import { stepsUnder } from "../description.js";
import { counted } from "../words.js";
import type { Check, Finding } from "./finding.js";

/** Fewer rows than this cost less to fetch than a round trip or two. */
const LEAST_ROWS = 10_000;

export const workNotPushedDown: Check = ({ steps }) =>
  steps.flatMap(({ id, read, actual }): Finding[] => {
    const remote = read?.remote;
    const rows = Number(actual?.details.rowsRead ?? 0);
    if (!remote || rows < LEAST_ROWS) return [];
    return remote.refusals.map(({ reason, span }) => ({
      kind: "not_pushed_down",
      step: id,
      message: `${counted(rows, "row")} came from ${remote.node}, as this could not be done there: ${reason}.`,
      span,
      // The wait for a server is no processor's work, so the rows stand in for it.
      stake: Math.min(1, rows / (10 * LEAST_ROWS)),
    }));
  });

/** A shard is slow if it takes this many times as long as the middle one of the others, and this much longer. */
const SLOW = { times: 3, ms: 50 };

export const slowShards: Check = ({ steps, run: { executionMs } }) =>
  steps.flatMap(({ kind, inputs }) => {
    const shards = (kind === "unionAll" ? inputs : []).flatMap((branch) => {
      const scans = stepsUnder(branch).flatMap(({ id, span, read }) =>
        read?.remote ? { id, span, ...read.remote } : [],
      );
      return scans.sort((a, b) => b.run.ms - a.run.ms).slice(0, 1);
    });
    const [slowest, ...others] = shards.sort((a, b) => b.run.ms - a.run.ms);
    const usual = others[Math.floor(others.length / 2)]?.run;
    if (!usual || slowest.run.ms < Math.max(SLOW.times * usual.ms, usual.ms + SLOW.ms)) return [];
    const { id, span, node, shard, run } = slowest;
    const cause =
      run.rows > SLOW.times * usual.rows
        ? "It has more of the rows, so the key may spread them unevenly"
        : "Its plan under EXPLAIN (ANALYZE, VERBOSE) may show a missing index; if not, look at its load";
    const figures = ({ ms, rows }: typeof run): string => `${Math.round(ms)} ms for ${counted(rows, "row")}`;
    const message = `${shard ? `Shard ${shard.number} at ${node}` : node} took ${figures(run)}, and a usual one ${figures(usual)}. ${cause}.`;
    return { kind: "slow_shard", step: id, message, span, stake: Math.min(1, (run.ms - usual.ms) / executionMs) };
  });

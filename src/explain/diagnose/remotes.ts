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

/** The expert's checklist. Each check looks for one kind of cause in the description of a run. */

import { present } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { type Description, stepsOf } from "../description.js";
import { textAt } from "./edits.js";
import { costlyExpressions } from "./expressions.js";
import { type Case, type Check, type Finding, type Inquiry, steadyMs } from "./finding.js";
import { misestimates, wastefulJoins } from "./joins.js";
import { unprunedScans } from "./pruning.js";
import { slowShards, workNotPushedDown } from "./remotes.js";
import { fewLanes, harmfulSettings, spills } from "./resources.js";
import { slowestStep } from "./slowest.js";
import { parsedFiles, scatteredTables } from "./tables.js";

const checks: readonly Check[] = [
  harmfulSettings,
  spills,
  scatteredTables,
  unprunedScans,
  workNotPushedDown,
  slowShards,
  costlyExpressions,
  fewLanes,
  wastefulJoins,
  misestimates,
  parsedFiles,
];

/** Worst first. `statement` is the syntax of the description's own text. */
export async function diagnose(
  description: Description,
  statement: ast.Statement | undefined,
  inquiry: Inquiry,
): Promise<Finding[]> {
  const workMs = description.processors.reduce((sum, { actual }) => sum + steadyMs(actual), 0);
  const subject: Case = {
    description,
    run: present(description.run, "run"),
    steps: stepsOf(description),
    statement,
    workMs,
    inquiry,
  };
  const findings: Finding[] = [];
  for (const check of checks) findings.push(...(await check(subject)));
  const isUnexplained = ({ step }: Finding): boolean =>
    findings.every((known) => known.step !== step || known.kind === "few_lanes");
  findings.push(...(await slowestStep(subject)).filter(isUnexplained));
  return findings
    .map((finding) => (finding.span ? { ...finding, sqlText: textAt(description.sql, finding.span) } : finding))
    .sort((a, b) => b.stake - a.stake);
}

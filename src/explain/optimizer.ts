/** EXPLAIN OPTIMIZER: each rule that changed the plan or declined to, and the alternatives that lost. */
import type { Considered, TraceEntry } from "../planner/optimize.js";
import type { Plan } from "../planner/plan.js";
import { ExpressionWriter } from "./expression-text.js";

function alternativeText({ name, cost, chosen, reason }: Considered): string {
  const verdict = cost === undefined ? "not possible" : `cost=${Math.round(cost)}${chosen ? ", chosen" : ""}`;
  return `  ${name}: ${verdict}${reason ? `, as ${reason}` : ""}`;
}

function entryText(entry: TraceEntry, write: ExpressionWriter): string {
  if (entry.outcome === "fired") return `${entry.rule}: fired`;
  if (entry.outcome === "chose") {
    return [`${entry.rule}: ${entry.subject}`, ...entry.alternatives.map(alternativeText)].join("\n");
  }
  return `${entry.rule}: declined${entry.expression ? ` for ${write.text(entry.expression)}` : ""}: ${entry.reason}`;
}

/** `plan` is the one that the optimizer was given. */
export function optimizerLines(plan: Plan, trace: readonly TraceEntry[]): string[] {
  const write = new ExpressionWriter(plan);
  return [...new Set(trace.map((entry) => entryText(entry, write)))].flatMap((text) => text.split("\n"));
}

/** What changed between two runs: in their settings, their steps, and what those steps did. */
import { formatBytes } from "../common/units.js";
import { summaryOf } from "./clickhouse/plan.js";
import { type Description, type RunDescription, type StepDescription, stepsOf } from "./description.js";
import { formatCount, formatMs, joined, spelledOut, statedFacts } from "./words.js";

export type Difference = Readonly<{
  kind: "run" | "setting" | "plan" | "step";
  what: string;
  before: string;
  after: string;
}>;

/** Times differ on every run, so only a change by this factor, and by this much, is one. */
const LEAST_FACTOR = 1.5;
const LEAST_MS = 2;

const labelOf = (step: StepDescription): string => joined(step.name, summaryOf(step) && `(${summaryOf(step)})`);

function change(
  kind: Difference["kind"],
  what: string,
  before: string | undefined,
  after: string | undefined,
): Difference[] {
  return before === after ? [] : [{ kind, what, before: before ?? "", after: after ?? "" }];
}

const differMuch = (a: number, b: number, least: number): boolean =>
  Math.abs(a - b) >= least && Math.max(a, b) >= LEAST_FACTOR * Math.min(a, b);

/** Steps are the same if they are of one kind and stand over the same tables. */
function identityOf(step: StepDescription): string {
  const tables = (under: StepDescription): string[] => [
    under.facts.alias ?? under.facts.table ?? "",
    ...under.inputs.flatMap(tables),
  ];
  return `${step.kind === "topN" ? "sort" : step.kind} ${tables(step).filter(Boolean).sort()}`;
}

function propertiesOf(step: StepDescription): Map<string, string> {
  const { facts, read, actual, inputs, kind } = step;
  const properties = new Map(
    statedFacts(facts).map(([name, value]) => [spelledOut(name).toLowerCase(), [value].flat().join(", ")]),
  );
  if (kind === "join") properties.set("second input", labelOf(inputs[1]));
  if (read) properties.set("sort key", read.sortKey.join(", "));
  const pruning = read?.indexes.filter(({ granules }) => granules.selected < granules.total);
  if (pruning) properties.set("indexes that prune", pruning.map(({ name, type }) => name ?? type).join(", "));
  if (read?.parts) properties.set("parts", formatCount(read.parts.selected));
  if (read?.granules && actual) properties.set("granules read", formatCount(actual.granulesRead));
  if (actual) properties.set("rows", formatCount(actual.rows)).set("lanes", formatCount(actual.lanes));
  if (actual?.spilledBytes) properties.set("spilled", formatBytes(actual.spilledBytes));
  return properties;
}

function stepChanges(before: StepDescription, after: StepDescription): Difference[] {
  const [old, fresh] = [before, after].map(propertiesOf);
  const [oldMs, freshMs] = [before, after].map(({ actual }) => actual?.workMs ?? 0);
  const label = labelOf(after);
  return [
    ...[...new Set([...old.keys(), ...fresh.keys()])].flatMap((name) =>
      change("step", `${label}: ${name}`, old.get(name), fresh.get(name)),
    ),
    ...(differMuch(oldMs, freshMs, LEAST_MS)
      ? change("step", `${label}: work`, formatMs(oldMs), formatMs(freshMs))
      : []),
  ];
}

function planChanges(before: Description, after: Description): Difference[] {
  const unmatched = stepsOf(before);
  const changes = stepsOf(after).flatMap((step) => {
    const position = unmatched.findIndex((old) => identityOf(old) === identityOf(step));
    return position < 0
      ? change("plan", "added", undefined, labelOf(step))
      : stepChanges(unmatched.splice(position, 1)[0], step);
  });
  return [...unmatched.flatMap((step) => change("plan", "removed", labelOf(step), undefined)), ...changes];
}

function runChanges(before: RunDescription, after: RunDescription): Difference[] {
  const both = (what: string, show: (run: RunDescription) => string | undefined): Difference[] =>
    change("run", what, show(before), show(after));
  const elapsed = ({ planningMs, executionMs }: RunDescription): number => planningMs + executionMs;
  return [
    ...both("error", ({ error }) => error?.codeName),
    ...(differMuch(elapsed(before), elapsed(after), LEAST_MS) ? both("time", (run) => formatMs(elapsed(run))) : []),
    ...both("rows read", ({ rowsRead }) => formatCount(rowsRead)),
    ...both("bytes read", ({ bytesRead }) => formatBytes(bytesRead)),
    ...both("spilled", ({ spilledBytes }) => formatBytes(spilledBytes)),
    ...(differMuch(before.peakMemoryBytes, after.peakMemoryBytes, 2 ** 20)
      ? both("peak memory", (run) => formatBytes(run.peakMemoryBytes))
      : []),
  ];
}

export function differences(before: Description, after: Description): Difference[] {
  const settings = new Set([before, after].flatMap((description) => Object.keys(description.settings)));
  return [
    ...(before.run && after.run ? runChanges(before.run, after.run) : []),
    ...[...settings].flatMap((name) =>
      change("setting", name, before.settings[name] ?? "default", after.settings[name] ?? "default"),
    ),
    ...planChanges(before, after),
  ];
}

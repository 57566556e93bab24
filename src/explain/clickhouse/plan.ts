/** EXPLAIN PLAN in ClickHouse's layout. */

import type { Selected } from "../../catalog/table.js";
import { formatBytes } from "../../common/units.js";
import { type Description, type IndexDescription, type StepDescription, totalWorkMs } from "../description.js";
import type { Facts } from "../facts.js";
import { counted, type Fact, joined, spelledOut, statedFacts } from "../words.js";
import { runLines, stepRunLines } from "./analyze.js";

export const planOptionDefaults = {
  optimize: true,
  description: true,
  header: false,
  actions: false,
  indexes: false,
  /** Not in ClickHouse: the rows and cost that the optimizer expects of each step. */
  estimates: false,
  /** Not in ClickHouse: runs the query, and adds what each step did. */
  analyze: false,
  sorting: false,
  json: false,
  compact: false,
  pretty: false,
};

export type PlanOptions = Readonly<typeof planOptionDefaults>;

/** These stand in a step's summary. */
const UNLABELLED: readonly (keyof Facts)[] = ["operation", "table", "cte"];

/** In the order in which they are shown. */
const LABELS: Partial<Record<keyof Facts, string>> = {
  alias: "Alias",
  access: "Access",
  columns: "Columns",
  joinType: "Type",
  algorithm: "Algorithm",
  joinKeys: "Join conditions",
  searchedRange: "Searched range",
  mark: "Mark",
  filter: "Filter",
  expressions: "Actions",
  groupKeys: "Keys",
  groupingSets: "Grouping sets",
  partitionKeys: "Partition by",
  functions: "Aggregates",
  sortKeys: "Sort description",
  runtimeFilters: "Runtime filters",
  threshold: "Top-N threshold",
  limit: "Limit",
  offset: "Offset",
  rows: "Rows",
};

/** What a scan does besides reading has no step of its own, so it shows even without `actions`. */
const SCAN_WORK: readonly (keyof Facts)[] = ["access", "filter", "runtimeFilters", "threshold", "limit"];
const LONGEST_SUMMARY = 160;

const listed = (label: string, items: readonly string[] = []): string =>
  items.length > 0 ? label + items.join(", ") : "";

export function summaryOf({ kind, facts, id }: StepDescription): string {
  const limit = joined(
    Number.isFinite(facts.limit) && `LIMIT ${facts.limit}`,
    Boolean(facts.offset) && `OFFSET ${facts.offset}`,
  );
  switch (kind) {
    case "scan":
    case "write":
      return joined(facts.operation, facts.table);
    case "fetch":
      return listed("", facts.columns);
    case "values":
      return `${facts.rows} ${facts.rows === 1 ? "row" : "rows"}`;
    case "project":
      return listed("", facts.expressions) || (id === 0 ? "Project names" : "Projection");
    case "aggregate":
      return joined(
        listed("", facts.functions),
        listed("GROUP BY GROUPING SETS ", facts.groupingSets) || listed("GROUP BY ", facts.groupKeys),
        limit,
      );
    case "join":
    case "dependentJoin": {
      const on = [facts.joinKeys, facts.filter].filter((part) => part !== undefined);
      const parts = on.map((part) => (on.length > 1 && part.includes(" OR ") ? `(${part})` : part));
      return joined(facts.joinType, on.length > 0 && `ON ${parts.join(" AND ")}`, facts.mark && `BY ${facts.mark}`);
    }
    case "limit":
      return joined(limit, facts.sortKeys && "WITH TIES");
    case "limitBy":
      return joined(limit, listed("BY ", facts.groupKeys));
    case "sort":
    case "topN":
    case "window":
      return joined(
        listed("", facts.functions),
        listed("PARTITION BY ", facts.partitionKeys),
        listed("ORDER BY ", facts.sortKeys),
        limit,
      );
    default:
      return facts.filter ?? facts.cte ?? listed("", facts.expressions);
  }
}

const ORDER = Object.keys(LABELS);
const placeOf = (name: string): number => (ORDER.includes(name) ? ORDER.indexOf(name) : ORDER.length);

function detailsOf({ kind, facts, read }: StepDescription, options: PlanOptions): [label: string, value: Fact][] {
  const isShown = (name: keyof Facts): boolean =>
    options.actions
      ? !UNLABELLED.includes(name)
      : (kind === "scan" && options.description && SCAN_WORK.includes(name)) ||
        (options.sorting && name === "sortKeys");
  const labelOf = (name: keyof Facts): string =>
    name === "functions" && kind === "window" ? "Functions" : (LABELS[name] ?? spelledOut(name));
  const stated = statedFacts(facts)
    .filter(([name]) => isShown(name))
    .sort(([a], [b]) => placeOf(a) - placeOf(b))
    .map(([name, value]): [string, Fact] => [labelOf(name), value]);
  if (!read?.remote) return stated;
  const { node, sql, join, refusals, run } = read.remote;
  const figures = `${counted(run.rows, "row")}, ${formatBytes(run.bytes)}, ${run.ms.toFixed(3)} ms`;
  const notes = { "Remote join": join, Received: run.node && figures, Batches: run.batches, Snapshot: run.snapshot };
  const received = Object.entries(notes).filter((note): note is [string, string | number] => note[1] !== undefined);
  const reasons = refusals.map(({ reason }): [string, Fact] => ["Not pushed down", reason]);
  return [["Remote node", node], ["Remote SQL", sql], ...received, ...stated, ...reasons];
}

const fraction = ({ selected, total }: Selected): string => `${selected}/${total}`;

function indexLines({ type, name, keys, condition, parts, granules, search, reason }: IndexDescription): string[] {
  const lines = [
    name && `Name: ${name}`,
    ...(keys.length > 0 ? ["Keys:", ...keys.map((key) => `  ${key}`)] : []),
    `Condition: ${condition || "true"}`,
    `Parts: ${fraction(parts)}`,
    `Granules: ${fraction(granules)}`,
    search && `Search Algorithm: ${search}`,
    `Reason: ${reason}`,
  ];
  return [`  ${type}`, ...lines.filter(Boolean).map((line) => `    ${line}`)];
}

function linesUnder(description: StepDescription, options: PlanOptions, workMs: number): string[] {
  const { header, estimate } = description;
  const indexes = description.read?.indexes ?? [];
  const lines: string[] = [];
  if (options.header) {
    lines.push(...header.map(({ name, type }, i) => `${i === 0 ? "Header:" : "       "} ${name} ${type}`));
    if (header.length === 0) lines.push("Header: empty");
  }
  for (const [label, value] of detailsOf(description, options)) {
    lines.push(`${label}: ${typeof value === "object" ? value.join(", ") : value}`);
  }
  lines.push(...stepRunLines(description, workMs));
  if (options.estimates && estimate) {
    const { rows, width, totalCost } = estimate;
    lines.push(`Estimate: rows=${rows} width=${width} cost=${Math.round(totalCost)}`);
  }
  if (options.indexes && indexes.length > 0) lines.push("Indexes:", ...indexes.flatMap(indexLines));
  return lines;
}

/** `compact` leaves out the Expression steps. */
function shown(description: StepDescription, options: PlanOptions): StepDescription {
  return options.compact && description.kind === "project" ? shown(description.inputs[0], options) : description;
}

function textOf(description: StepDescription, options: PlanOptions, workMs: number): string[] {
  const whole = options.description ? summaryOf(description) : "";
  const summary = whole.length > LONGEST_SUMMARY ? `${whole.slice(0, LONGEST_SUMMARY)}…` : whole;
  const inputs = description.inputs.map((input) => textOf(shown(input, options), options, workMs));
  const margin = options.pretty ? (inputs.length > 0 ? "│  " : "   ") : "";
  const indented = inputs.flatMap((lines, i) => {
    const [first, rest] = !options.pretty ? ["  ", "  "] : i === inputs.length - 1 ? ["└──", "   "] : ["├──", "│  "];
    return lines.map((line, j) => (j === 0 ? first : rest) + line);
  });
  const details = linesUnder(description, options, workMs).map((line) => margin + line);
  return [joined(description.name, summary && `(${summary})`), ...details, ...indented];
}

function indexJson({ type, name, keys, condition, parts, granules, search, reason }: IndexDescription): object {
  return {
    Type: type,
    Name: name,
    Keys: keys,
    Condition: condition || "true",
    "Search Algorithm": search,
    "Initial Parts": parts.total,
    "Selected Parts": parts.selected,
    "Initial Granules": granules.total,
    "Selected Granules": granules.selected,
    Reason: reason,
  };
}

function jsonOf(description: StepDescription, options: PlanOptions): object {
  const { name, id, header, inputs, actual } = description;
  const indexes = description.read?.indexes ?? [];
  const estimate = options.estimates ? description.estimate : undefined;
  return {
    "Node Type": name,
    "Node Id": `${name}_${id}`,
    Description: (options.description && summaryOf(description)) || undefined,
    Header: options.header ? header.map((column) => ({ Name: column.name, Type: column.type })) : undefined,
    ...Object.fromEntries(detailsOf(description, options)),
    Estimate: estimate && { Rows: estimate.rows, Width: estimate.width, Cost: Math.round(estimate.totalCost) },
    Actual: actual && { Rows: actual.rows, Lanes: actual.lanes, "Work Time": actual.workMs },
    Indexes: options.indexes && indexes.length > 0 ? indexes.map(indexJson) : undefined,
    Plans: inputs.length > 0 ? inputs.map((input) => jsonOf(shown(input, options), options)) : undefined,
  };
}

/** The rows of the result. JSON is one row. */
export function planLines(description: Description, options: PlanOptions): string[] {
  const roots = description.plans.map((plan) => shown(plan, options));
  if (options.json)
    return [
      JSON.stringify(
        roots.map((root) => ({ Plan: jsonOf(root, options) })),
        null,
        2,
      ),
    ];
  return [...roots.flatMap((root) => textOf(root, options, totalWorkMs(description))), ...runLines(description.run)];
}

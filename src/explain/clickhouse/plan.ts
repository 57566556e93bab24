/** EXPLAIN PLAN in ClickHouse's layout. */
import type { Selected } from "../../catalog/table.js";
import type { Facts, IndexDescription, StepDescription } from "../describe.js";

export const planOptionDefaults = {
  optimize: true,
  description: true,
  header: false,
  actions: false,
  indexes: false,
  /** Not in ClickHouse: the rows and cost that the optimizer expects of each step. */
  estimates: false,
  json: false,
  compact: false,
  pretty: false,
};

export type PlanOptions = Readonly<typeof planOptionDefaults>;

const LABELS: Record<keyof Facts, string | undefined> = {
  table: undefined,
  cte: undefined,
  alias: "Alias",
  columns: "Columns",
  joinType: "Type",
  algorithm: "Algorithm",
  joinKeys: "Join conditions",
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
const SCAN_WORK: readonly (keyof Facts)[] = ["filter", "runtimeFilters", "threshold", "limit"];
const LONGEST_SUMMARY = 160;

const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" ");
const listed = (label: string, items: readonly string[] = []): string =>
  items.length > 0 ? label + items.join(", ") : "";

function summaryOf({ step, facts, id }: StepDescription): string {
  const limit = joined(
    facts.limit !== undefined && facts.limit !== Infinity && `LIMIT ${facts.limit}`,
    Boolean(facts.offset) && `OFFSET ${facts.offset}`,
  );
  switch (step.kind) {
    case "scan":
      return step.table.name;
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
      return facts.filter ?? facts.cte ?? "";
  }
}

type Detail = [label: string, value: string | number | readonly string[]];

function detailsOf({ step, facts }: StepDescription, options: PlanOptions): Detail[] {
  const always = step.kind === "scan" && options.description ? SCAN_WORK : [];
  const shown = options.actions ? (Object.keys(LABELS) as (keyof Facts)[]) : always;
  return shown.flatMap((name): Detail[] => {
    const label = name === "functions" && step.kind === "window" ? "Functions" : LABELS[name];
    const value = facts[name];
    const isEmpty = value === undefined || value === Infinity || (typeof value === "object" && value.length === 0);
    return label && !isEmpty ? [[label, value]] : [];
  });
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

function linesUnder(description: StepDescription, options: PlanOptions): string[] {
  const { header, indexes, step } = description;
  const lines: string[] = [];
  if (options.header) {
    lines.push(...header.map(({ name, type }, i) => `${i === 0 ? "Header:" : "       "} ${name} ${type}`));
    if (header.length === 0) lines.push("Header: empty");
  }
  for (const [label, value] of detailsOf(description, options)) {
    lines.push(`${label}: ${typeof value === "object" ? value.join(", ") : value}`);
  }
  if (options.estimates && step.estimate) {
    const { rows, width, totalCost } = step.estimate;
    lines.push(`Estimate: rows=${rows} width=${width} cost=${Math.round(totalCost)}`);
  }
  if (options.indexes && indexes.length > 0) lines.push("Indexes:", ...indexes.flatMap(indexLines));
  return lines;
}

/** `compact` leaves out the Expression steps. */
function shown(description: StepDescription, options: PlanOptions): StepDescription {
  return options.compact && description.step.kind === "project" ? shown(description.inputs[0], options) : description;
}

function textOf(description: StepDescription, options: PlanOptions): string[] {
  const whole = options.description ? summaryOf(description) : "";
  const summary = whole.length > LONGEST_SUMMARY ? `${whole.slice(0, LONGEST_SUMMARY)}…` : whole;
  const inputs = description.inputs.map((input) => textOf(shown(input, options), options));
  const margin = options.pretty ? (inputs.length > 0 ? "│  " : "   ") : "";
  const indented = inputs.flatMap((lines, i) => {
    const [first, rest] = !options.pretty ? ["  ", "  "] : i === inputs.length - 1 ? ["└──", "   "] : ["├──", "│  "];
    return lines.map((line, j) => (j === 0 ? first : rest) + line);
  });
  const details = linesUnder(description, options).map((line) => margin + line);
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
  const { name, id, header, indexes, inputs, step } = description;
  const estimate = options.estimates ? step.estimate : undefined;
  return {
    "Node Type": name,
    "Node Id": `${name}_${id}`,
    Description: (options.description && summaryOf(description)) || undefined,
    Header: options.header ? header.map((column) => ({ Name: column.name, Type: column.type })) : undefined,
    ...Object.fromEntries(detailsOf(description, options)),
    Estimate: estimate && { Rows: estimate.rows, Width: estimate.width, Cost: Math.round(estimate.totalCost) },
    Indexes: options.indexes && indexes.length > 0 ? indexes.map(indexJson) : undefined,
    Plans: inputs.length > 0 ? inputs.map((input) => jsonOf(shown(input, options), options)) : undefined,
  };
}

/** The rows of the result. JSON is one row. */
export function planLines(description: StepDescription, options: PlanOptions): string[] {
  const root = shown(description, options);
  return options.json ? [JSON.stringify([{ Plan: jsonOf(root, options) }], null, 2)] : textOf(root, options);
}

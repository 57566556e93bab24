/** EXPLAIN PLAN FOR and EXPLAIN MAPPING FOR, in Apache Ignite 3's layout. */
import type { RemoteRead } from "../catalog/table.js";
import { type Description, type StepDescription, stepsOf } from "./description.js";
import type { Facts } from "./facts.js";
import { accessOf, computesNothing, isTableFunction } from "./operators.js";
import { type Fact, statedFacts } from "./words.js";

/** Level 0 has only names and tables, 1 the attributes, and 2 also types, costs, lanes and granules. */
export const igniteOptionDefaults = { format: ["text", "json", "dot"], verbosity: ["1", "0", "2"] } as const;

export type IgniteOptions = Readonly<{ format: "text" | "json" | "dot"; verbosity: "0" | "1" | "2" }>;

type Attributes = Record<string, Fact | undefined>;
type Operator = Readonly<{
  step?: number;
  name: string;
  attributes: Attributes;
  rows?: number;
  /** Of a scan, what another server is asked. */
  remote?: RemoteRead;
  inputs: readonly Operator[];
}>;

const NAMES: Partial<Record<StepDescription["kind"], string>> = {
  values: "Values",
  project: "Project",
  sort: "Sort",
  topN: "Sort",
  unionAll: "UnionAll",
  cte: "Spool",
  cteScan: "SpoolScan",
  recursiveCte: "RepeatUnion",
  fetch: "TableFetch",
  write: "TableModify",
};

const LABELS: Partial<Record<keyof Facts, string | undefined>> = {
  operation: "type",
  columns: undefined,
  algorithm: undefined,
  joinKeys: undefined,
  filter: "filters",
  expressions: "projection",
  groupKeys: "group",
  functions: "aggregation",
  sortKeys: "collation",
  limit: "fetch",
  rows: "tuples",
};

function nameOf(step: StepDescription): string {
  const { kind, name, facts } = step;
  if (kind === "scan") {
    if (step.read?.remote) return "RemotePlan";
    if (accessOf(step).search) return "IndexScan";
    if (isTableFunction(step)) return "TableFunctionScan";
    return facts.table?.startsWith("system.") ? "SystemViewScan" : "TableScan";
  }
  if (kind === "aggregate") return /stream/i.test(facts.algorithm ?? "") ? "SortAggregate" : "HashAggregate";
  return kind === "join" ? (facts.algorithm ?? name) : (NAMES[kind] ?? name);
}

function ownAttributes(step: StepDescription): Attributes {
  const { kind, facts, read } = step;
  if (kind === "join") {
    const condition = [facts.joinKeys, facts.filter].filter(Boolean).join(" AND ") || "true";
    return { condition, joinType: facts.joinType?.toLowerCase(), filters: undefined };
  }
  if (kind !== "scan") return { offset: facts.offset || undefined };
  const { search, filter } = accessOf(step);
  const pruning = read?.indexes.filter((index) => index !== search?.index && index.condition);
  return {
    table: facts.table,
    sql: read?.remote?.sql,
    index: search?.name,
    type: search && "SORTED",
    searchBounds: search?.bounds,
    filters: filter,
    skippedBy: pruning?.length ? pruning.map(({ name, type }) => name ?? type) : undefined,
    collation: search && (search.index.type === "PrimaryKey" ? read?.sortKey : search.index.keys),
  };
}

function attributesOf(step: StepDescription, verbosity: number): Attributes {
  const { facts, header, estimate, read, lanes } = step;
  if (verbosity === 0) return { table: facts.table };
  const attributes = ownAttributes(step);
  for (const [name, value] of statedFacts(facts)) {
    const label = name in LABELS ? LABELS[name] : name;
    if (label && !(label in attributes)) attributes[label] = value;
  }
  if (!["limit", "sort", "topN", "filter", "write"].includes(step.kind)) {
    attributes.fields = header.map(({ name, type }) => (verbosity > 1 ? `${name} ${type}` : name));
  }
  if (verbosity < 2) return attributes;
  const granules = read?.granules && `${read.granules.selected}/${read.granules.total}`;
  return { ...attributes, granules, lanes, cost: estimate && Math.round(estimate.totalCost) };
}

/** An Exchange stands wherever the rows of several lanes come together. */
function operatorOf(step: StepDescription, consumerLanes: number, verbosity: number): Operator {
  const [first] = step.inputs;
  const renames =
    computesNothing(step) && String(step.header.map(nameOfColumn)) !== String(first.header.map(nameOfColumn));
  if (computesNothing(step) && !renames) return operatorOf(first, consumerLanes, verbosity);
  const rows = step.estimate?.rows;
  const inputs = step.inputs.map((input) => operatorOf(input, step.lanes, verbosity));
  const attributes = attributesOf(step, verbosity);
  const operator = { step: step.id, name: nameOf(step), attributes, rows, remote: step.read?.remote, inputs };
  if (step.lanes === 1 || consumerLanes > 1) return operator;
  return { name: "Exchange", attributes: { distribution: "single", lanes: step.lanes }, rows, inputs: [operator] };
}

const nameOfColumn = ({ name }: Readonly<{ name: string }>): string => name;

function attributeLines({ attributes, rows }: Pick<Operator, "attributes" | "rows">): string[] {
  const stated = Object.entries(attributes).filter(([, value]) => value !== undefined);
  const lines = stated.map(([name, value]) => `${name}: ${Array.isArray(value) ? `[${value.join(", ")}]` : value}`);
  return rows === undefined ? lines : [...lines, `est: (rows=${rows})`];
}

const textOf = (operator: Operator): string[] => [
  operator.name,
  ...attributeLines(operator).map((line) => `    ${line}`),
  ...operator.inputs.flatMap(textOf).map((line) => `  ${line}`),
];

const jsonOf = ({ step, name, attributes, rows, inputs }: Operator): object => ({
  operator: name,
  step,
  ...attributes,
  est: { rows },
  inputs: inputs.map(jsonOf),
});

function dotOf(roots: readonly Operator[]): string[] {
  const lines: string[] = [];
  let count = 0;
  const draw = (operator: Operator): string => {
    const box = `n${count++}`;
    lines.push(`  ${box} [label = ${JSON.stringify([operator.name, ...attributeLines(operator)].join("\n"))}];`);
    for (const input of operator.inputs) lines.push(`  ${draw(input)} -> ${box};`);
    return box;
  };
  for (const root of roots) draw(root);
  return ["digraph", "{", '  rankdir="BT";', "  node [shape = rect];", ...lines, "}"];
}

const rootsOf = ({ plans }: Description, { verbosity }: IgniteOptions): Operator[] =>
  plans.map((plan) => operatorOf(plan, plan.kind === "write" ? plan.lanes : 1, Number(verbosity)));

export function ignitePlanLines(description: Description, options: IgniteOptions): string[] {
  const roots = rootsOf(description, options);
  if (options.format === "json") return [JSON.stringify(jsonOf(roots[0]), null, 2)];
  return options.format === "dot" ? dotOf(roots) : roots.flatMap(textOf);
}

type Fragment = Readonly<{ attributes: Attributes; trees: readonly Operator[] }>;

/** Cuts the plan under each scan of another server. The root comes first, and each exchange has its sender's number. */
function fragmentsOf(description: Description, options: IgniteOptions): Fragment[] {
  const steps = stepsOf(description);
  const remotes: Fragment[] = [];
  const cut = (operator: Operator): Operator => {
    const { remote, step, rows, attributes } = operator;
    if (!remote || step === undefined) return { ...operator, inputs: operator.inputs.map(cut) };
    const exchangeId = remotes.length + 1;
    const { table, sql, ...local } = attributes;
    const plan = { step, name: "RemotePlan", attributes: { table, sql }, rows, inputs: [] };
    const sending = { exchangeId, targetFragmentId: 0, distribution: "single" };
    remotes.push({
      attributes: {
        targetFragment: 0,
        distribution: remote.shard?.distribution ?? "single",
        shard: remote.shard?.number,
        executionNodes: [remote.node],
      },
      trees: [{ step, name: "Sender", attributes: sending, rows, inputs: [plan] }],
    });
    const rowType = steps[step].header.map(({ name, type }) => `${name} ${type}`);
    const receiving = { ...local, fields: undefined, rowType, exchangeId, sourceFragmentId: exchangeId };
    return { step, name: "Receiver", attributes: receiving, rows, inputs: [] };
  };
  const trees = rootsOf(description, options).map(cut);
  return [{ attributes: { distribution: "single", executionNodes: ["local"] }, trees }, ...remotes];
}

export function mappingLines(description: Description, options: IgniteOptions): string[] {
  const fragments = fragmentsOf(description, options);
  if (options.format === "dot") return dotOf(fragments.flatMap(({ trees }) => trees));
  if (options.format === "json") {
    const documents = fragments.map(({ attributes, trees }, fragment) => ({
      fragment,
      root: fragment === 0 || undefined,
      ...attributes,
      tree: jsonOf(trees[0]),
    }));
    return [JSON.stringify(documents, null, 2)];
  }
  return fragments.flatMap(({ attributes, trees }, i) => [
    ...(i === 0 ? ["Fragment#0 root"] : ["", `Fragment#${i}`]),
    ...attributeLines({ attributes }).map((line) => `  ${line}`),
    "  tree:",
    ...trees.flatMap(textOf).map((line) => `    ${line}`),
  ]);
}

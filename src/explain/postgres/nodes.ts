/** A description as a tree of PostgreSQL's nodes. One step may be several, as the two halves of an aggregation are. */
import { type Description, type Figures, processorsOf, type StepDescription } from "../description.js";
import type { Facts } from "../facts.js";
import { sumOf } from "../figures.js";
import { accessOf, computesNothing, isTableFunction } from "../operators.js";
import { spelledOut, statedFacts } from "../words.js";

export type Fields = Record<string, string | number | boolean | readonly string[] | undefined>;

export type PostgresNode = Readonly<{
  /** What the text format calls it, without "Parallel". */
  title: string;
  /** The fields that make up the title, from "Node Type" on. */
  identity: Fields;
  fields: Fields;
  lanes: number;
  parallelAware: boolean;
  estimate: StepDescription["estimate"];
  output: readonly string[];
  /** Its own work over all lanes, and the rows that it gave. Absent if it never ran. */
  actual: Figures | undefined;
  /** It gives no row before its inputs have ended. */
  blocking: boolean;
  inputs: readonly PostgresNode[];
}>;

const LABELS: Partial<Record<keyof Facts, string | undefined>> = {
  operation: undefined,
  table: undefined,
  alias: undefined,
  cte: undefined,
  columns: undefined,
  algorithm: undefined,
  joinType: undefined,
  rows: undefined,
  groupKeys: "Group Key",
  sortKeys: "Sort Key",
  partitionKeys: "Partition Key",
};

const scanTypeOf = ({ facts }: StepDescription, isSearched: boolean): string =>
  facts.access?.startsWith("index-only") ? "Index Only Scan" : isSearched ? "Index Scan" : "Seq Scan";

const NODE_TYPES: Partial<Record<StepDescription["kind"], string>> = {
  values: "Values Scan",
  filter: "Result",
  project: "Result",
  limitBy: "Unique",
  window: "WindowAgg",
  unionAll: "Append",
  cte: "Materialize",
  recursiveCte: "Recursive Union",
  cteScan: "CTE Scan",
  fetch: "Tid Scan",
  arrayJoin: "ProjectSet",
};

const titleCase = (text: string): string => text.toLowerCase().replace(/\b\w/g, (letter) => letter.toUpperCase());
const inBrackets = (condition: string | undefined): string | undefined => condition && `(${condition})`;
const kilobytes = (bytes: number): number => Math.ceil(bytes / 1024);

function factFields({ facts }: StepDescription, ...omitted: (keyof Facts)[]): Fields {
  const fields: Fields = {};
  for (const [name, value] of statedFacts(facts)) {
    const label = name in LABELS ? LABELS[name] : titleCase(spelledOut(name));
    if (label && value !== 0 && !omitted.includes(name)) fields[label] = name === "filter" ? `(${value})` : value;
  }
  return fields;
}

export class NodeMaker {
  constructor(private readonly description: Description) {}

  /** A Gather stands wherever the rows of several lanes come together. */
  node(step: StepDescription, consumerLanes: number): PostgresNode {
    if (computesNothing(step)) return { ...this.node(step.inputs[0], consumerLanes), output: outputOf(step) };
    const node = this.#own(step);
    return step.lanes > 1 && consumerLanes === 1 ? gather(node) : node;
  }

  #own(step: StepDescription): PostgresNode {
    switch (step.kind) {
      case "scan":
        return this.#scan(step);
      case "aggregate":
        return this.#aggregate(step);
      case "join":
        return this.#join(step);
      case "sort":
      case "topN":
        return this.#sort(step);
      case "write":
        return this.#write(step);
      default:
        return this.#plain(step);
    }
  }

  #plain(step: StepDescription): PostgresNode {
    const { kind, name, facts, lanes, estimate, actual, inputs } = step;
    const type = kind === "values" && step.header.length === 0 ? "Result" : (NODE_TYPES[kind] ?? name);
    const removed = kind === "filter" && actual ? (inputs[0].actual?.rows ?? 0) - actual.rows : undefined;
    return {
      title: facts.cte || facts.table ? `${type} on ${facts.cte ?? facts.table}` : type,
      identity: { "Node Type": type, "CTE Name": facts.cte },
      fields: { ...factFields(step), "Rows Removed by Filter": removed && Math.round(removed / lanes) },
      lanes,
      parallelAware: kind === "unionAll" && lanes > 1,
      estimate,
      output: outputOf(step),
      actual: actual?.lanes ? actual : undefined,
      blocking: kind === "window",
      inputs: inputs.map((input) => this.node(input, lanes)),
    };
  }

  #scan(step: StepDescription): PostgresNode {
    const { facts, actual, lanes, read } = step;
    const { search, filter } = accessOf(step);
    const type = read?.remote
      ? "RemotePlan"
      : isTableFunction(step)
        ? "Function Scan"
        : scanTypeOf(step, search !== undefined);
    const [, schema, relation = ""] = (!isTableFunction(step) && /^(.*?)\.(.*)$/.exec(facts.table ?? "")) || [];
    const name = relation || facts.table;
    const run = read?.remote?.run.node ? read.remote.run : undefined;
    const perLane = (rows: unknown): number | undefined => (rows ? Math.round(Number(rows) / lanes) : undefined);
    return {
      ...this.#plain(step),
      title: `${type}${search ? ` using ${search.name}` : ""} on ${name}${facts.alias ? ` ${facts.alias}` : ""}`,
      identity: {
        "Node Type": type,
        "Index Name": search?.name,
        [relation ? "Relation Name" : "Function Name"]: name,
        Schema: schema,
        Alias: facts.alias ?? name,
      },
      fields: {
        "Remote Node": read?.remote?.node,
        Shard: read?.remote?.shard?.number,
        "Remote SQL": read?.remote?.sql,
        "Remote Join": read?.remote?.join,
        "Remote Batches": run?.batches,
        "Remote Snapshot": run?.snapshot,
        "Remote Plan": run?.plan,
        "Remote Rows": run?.rows,
        "Remote Bytes": run?.bytes,
        "Remote Time": run?.ms,
        "Not Pushed Down": read?.remote?.refusals.map(({ reason }) => reason).join("; ") || undefined,
        "Index Cond": inBrackets(search?.bounds),
        Filter: inBrackets(filter),
        "Rows Removed by Filter": perLane(actual?.details.rowsRemovedByFilter),
        ...factFields(step, "filter"),
        "Rows Removed by Runtime Filters": perLane(actual?.details.rowsRemovedByHints),
        Granules: actual && read?.granules && `${actual.granulesRead} of ${read.granules.total}`,
      },
      parallelAware: lanes > 1,
    };
  }

  #aggregate(step: StepDescription): PostgresNode {
    const { facts, actual, inputs, estimate } = step;
    const [input] = inputs;
    const isStreaming = /stream/i.test(facts.algorithm ?? "");
    const strategy = !facts.groupKeys?.length ? "Plain" : isStreaming ? "Sorted" : "Hashed";
    const title = { Plain: "Aggregate", Sorted: "GroupAggregate", Hashed: "HashAggregate" }[strategy];
    const plain = this.#plain(step);
    const half = (mode: string): PostgresNode => ({
      ...plain,
      title: mode === "Simple" ? title : `${mode} ${title}`,
      identity: { "Node Type": "Aggregate", Strategy: strategy, "Partial Mode": mode },
      blocking: !isStreaming,
    });
    const usage = actual &&
      strategy === "Hashed" && {
        "HashAgg Batches": Number(actual.details.batches ?? 1),
        "Peak Memory Usage": kilobytes(actual.memoryBytes),
        "Disk Usage": kilobytes(actual.spilledBytes),
      };
    const fields = { ...plain.fields, ...usage };
    if (input.lanes === 1 || isStreaming) return { ...half("Simple"), fields };
    const [beside, after] = this.#split(step, input);
    const rows = Number(beside?.details.groups ?? actual?.rows ?? 0);
    const partial: PostgresNode = {
      ...half("Partial"),
      fields,
      lanes: input.lanes,
      estimate: estimate && { ...estimate, rows: estimate.rows * input.lanes, totalCost: estimate.startupCost },
      actual: beside && { ...beside, rows },
      inputs: [this.node(input, input.lanes)],
    };
    return { ...half("Finalize"), actual: after, inputs: [gather(partial)] };
  }

  #join(step: StepDescription): PostgresNode {
    const { facts, inputs, lanes, actual } = step;
    const type = /Merge/.test(facts.algorithm ?? "")
      ? "Merge Join"
      : /Hash/.test(facts.algorithm ?? "")
        ? "Hash Join"
        : "Nested Loop";
    const joinType = titleCase(facts.joinType === "CROSS" ? "INNER" : (facts.joinType ?? ""));
    const joined: PostgresNode = {
      ...this.#plain(step),
      title: joinType === "Inner" ? type : `${type.replace(" Join", "")} ${joinType} Join`,
      identity: { "Node Type": type, "Join Type": joinType },
      fields: {
        [type === "Merge Join" ? "Merge Cond" : type === "Hash Join" ? "Hash Cond" : "Index Cond"]: inBrackets(
          facts.joinKeys,
        ),
        "Join Filter": inBrackets(facts.filter),
        ...factFields(step, "joinKeys", "filter"),
      },
    };
    if (type !== "Hash Join") return joined;
    const [probing, building] = this.#split(step, inputs[0]);
    const built = this.node(inputs[1], lanes);
    const hash: PostgresNode = {
      ...built,
      title: "Hash",
      identity: { "Node Type": "Hash" },
      fields: actual
        ? {
            "Hash Buckets": actual.details.buckets,
            "Hash Batches": Number(actual.details.batches ?? 1),
            "Peak Memory Usage": kilobytes(Math.max(actual.memoryBytes, Number(actual.details.tableBytes ?? 0))),
            "Disk Usage": kilobytes(actual.spilledBytes),
          }
        : {},
      parallelAware: built.lanes > 1,
      estimate: built.estimate && { ...built.estimate, startupCost: built.estimate.totalCost },
      actual: building && { ...building, rows: built.actual?.rows ?? 0 },
      blocking: true,
      inputs: [built],
    };
    return {
      ...joined,
      parallelAware: lanes > 1 && built.lanes > 1,
      actual: probing && { ...probing, rows: actual?.rows ?? 0 },
      inputs: [joined.inputs[0], hash],
    };
  }

  #sort(step: StepDescription): PostgresNode {
    const { kind, actual } = step;
    const plain = this.#plain(step);
    const method = actual?.spilledBytes ? "external merge" : kind === "topN" ? "top-N" : "radix sort";
    const usage = actual && {
      "Sort Method": method,
      "Sort Space Used": kilobytes(actual.spilledBytes || actual.memoryBytes),
      "Sort Space Type": actual.spilledBytes ? "Disk" : "Memory",
    };
    return {
      ...plain,
      title: "Sort",
      identity: { "Node Type": "Sort" },
      fields: { ...plain.fields, ...usage },
      blocking: true,
    };
  }

  #write(step: StepDescription): PostgresNode {
    const operation = titleCase(step.facts.operation ?? "");
    const relation = step.facts.table?.replace(/^.*?\./, "");
    const identity = { "Node Type": "ModifyTable", Operation: operation, "Relation Name": relation, Alias: relation };
    return { ...this.#plain(step), title: `${operation} on ${relation}`, identity, blocking: true };
  }

  /** The work of a step's processors that share lanes with those of `input`, and that of the others. */
  #split(step: StepDescription, input: StepDescription): [beside?: Figures, others?: Figures] {
    if (!step.actual?.lanes) return [];
    const own = processorsOf(this.description, step);
    const stages = new Set(lastStages(this.description, input));
    const sum = (isBeside: boolean): Figures =>
      sumOf(
        own.flatMap((one) => (one.stages.some((stage) => stages.has(stage)) === isBeside ? (one.actual ?? []) : [])),
      );
    return [sum(true), { ...sum(false), rows: step.actual.rows }];
  }
}

/** The stages in which a step's rows may flow: those of its processors, or else of its inputs'. */
function lastStages(description: Description, step: StepDescription): number[] {
  const own = processorsOf(description, step).flatMap(({ stages }) => stages);
  return own.length > 0 ? own : step.inputs.flatMap((input) => lastStages(description, input));
}

const outputOf = ({ header }: StepDescription): string[] => header.map(({ name }) => name);

function gather(input: PostgresNode): PostgresNode {
  const { lanes, actual } = input;
  return {
    ...input,
    title: "Gather",
    identity: { "Node Type": "Gather" },
    fields: { "Workers Planned": lanes, "Workers Launched": actual && lanes },
    lanes: 1,
    parallelAware: false,
    actual: actual && { ...sumOf([]), rows: actual.rows },
    blocking: false,
    inputs: [input],
  };
}

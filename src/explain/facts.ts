import type { Column, ColumnId } from "../expressions/expression.js";
import { describePath } from "../planner/access-paths.js";
import { isPassThrough, outputIds } from "../planner/columns.js";
import { searchedBounds } from "../planner/join-bounds.js";
import type {
  AsofCondition,
  Computed,
  DependentJoinStep,
  JoinKey,
  JoinStep,
  Plan,
  ScanStep,
  SortKey,
} from "../planner/plan.js";
import type { ExpressionWriter } from "./expression-text.js";

/** Everything that is said of a step, as text. A style spells out the name of a fact that it has no label for. */
export type Facts = Readonly<{
  /** Of a write: INSERT, UPDATE or DELETE. */
  operation?: string;
  table?: string;
  alias?: string;
  /** How a table is read, unless it is scanned in no order. */
  access?: string;
  columns?: readonly string[];
  /** The condition of a filter or a scan, or what a join tests besides its keys. */
  filter?: string;
  expressions?: readonly string[];
  groupKeys?: readonly string[];
  groupingSets?: readonly string[];
  functions?: readonly string[];
  joinType?: string;
  algorithm?: string;
  joinKeys?: string;
  /** The inequalities by which a join searches its sorted second input. */
  searchedRange?: string;
  mark?: string;
  /** Those that a join builds, or that a scan applies. */
  runtimeFilters?: readonly string[];
  threshold?: string;
  partitionKeys?: readonly string[];
  sortKeys?: readonly string[];
  limit?: number;
  offset?: number;
  rows?: number;
  cte?: string;
}>;

/** ClickHouse's names for such steps. */
export const STEP_NAMES: Record<Plan["kind"], string> = {
  scan: "ReadFromStorage",
  values: "ReadFromValues",
  filter: "Filter",
  project: "Expression",
  aggregate: "Aggregating",
  join: "Join",
  dependentJoin: "DependentJoin",
  sort: "Sorting",
  topN: "Sorting",
  limit: "Limit",
  limitBy: "LimitBy",
  window: "Window",
  arrayJoin: "ArrayJoin",
  fill: "Filling",
  unionAll: "Union",
  distinct: "Distinct",
  setOperation: "IntersectOrExcept",
  cte: "MaterializingCTE",
  recursiveCte: "RecursiveCTE",
  cteScan: "ReadFromCTE",
  fetch: "LazilyRead",
};

/** Says what the steps of one plan do. */
export class FactFinder {
  readonly #write: ExpressionWriter;
  /** Ids are shared with columns, so filters are numbered afresh for the reader. */
  readonly #filterNumbers = new Map<number, number>();

  constructor(write: ExpressionWriter) {
    this.#write = write;
  }

  #filterName(id: number): string {
    const number = this.#filterNumbers.get(id) ?? this.#filterNumbers.size + 1;
    this.#filterNumbers.set(id, number);
    return `RF${number}`;
  }

  #sortKeys(keys: readonly SortKey[]): string[] {
    return keys.map((key) => this.#write.sortKey(key));
  }

  #names(columns: readonly Column[]): string[] {
    return columns.map((column) => this.#write.column(column));
  }

  of(step: Plan): Facts {
    const write = this.#write;
    switch (step.kind) {
      case "scan":
        return this.#scan(step);
      case "values":
        return { rows: step.rows.length };
      case "filter":
        return { filter: write.text(step.condition) };
      case "project":
        return { expressions: step.items.filter((item) => !isPassThrough(item)).map((item) => this.#computed(item)) };
      case "aggregate": {
        const groupKeys = step.keys.map(({ expression }) => write.text(expression));
        const groupingSets = step.grouping?.sets.map((set) => `(${set.map((i) => groupKeys[i]).join(", ")})`);
        const functions = step.calls.map((call) => write.aggregate(call));
        const algorithm = step.algorithm && "Streaming";
        return { algorithm, groupKeys, groupingSets, functions, limit: step.groupLimit };
      }
      case "join":
      case "dependentJoin":
        return this.#join(step);
      case "sort":
        return { sortKeys: this.#sortKeys(step.keys) };
      case "topN":
        return { sortKeys: this.#sortKeys(step.keys), limit: step.count };
      case "limit":
        return { limit: step.count, offset: step.offset, sortKeys: step.ties && this.#sortKeys(step.ties) };
      case "limitBy":
        return { limit: step.count, offset: step.offset, groupKeys: step.keys.map((key) => write.text(key)) };
      case "window":
        return {
          partitionKeys: step.partitionBy.map((key) => write.text(key)),
          sortKeys: this.#sortKeys(step.orderBy),
          functions: step.calls.map((call) => write.aggregate(call)),
          algorithm: step.presorted ? "Presorted" : undefined,
          limit: step.partitionLimit,
        };
      case "arrayJoin":
        return { expressions: step.arrays.map((item) => this.#computed(item)) };
      case "fetch":
        return { table: step.table.name, columns: this.#names(step.columns) };
      case "cte":
      case "recursiveCte":
      case "cteScan":
        return { cte: step.name };
      default:
        return {};
    }
  }

  #computed({ column, expression }: Computed): string {
    const text = this.#write.text(expression);
    // A column without an alias is named after its expression already.
    return column.name === text || !/^[\p{L}_][\p{L}\p{N}_]*$/u.test(column.name) ? text : `${text} AS ${column.name}`;
  }

  #scan({ table, alias, columns, filters, runtimeFilters, threshold, limit, path }: ScanStep): Facts {
    const nameOf = (id: ColumnId): string => this.#names(columns.filter((column) => column.id === id)).join();
    return {
      table: table.name,
      alias,
      access: path && describePath(path),
      columns: columns.map(({ name }) => name),
      filter: this.#write.conjunction(filters) || undefined,
      runtimeFilters: runtimeFilters?.map(({ id, column }) => `${this.#filterName(id)} on ${nameOf(column)}`),
      threshold: threshold && `${nameOf(threshold.column)} ${threshold.descending ? "DESC" : "ASC"}`,
      limit,
    };
  }

  #join(step: JoinStep | DependentJoinStep): Facts {
    const write = this.#write;
    const { keys, condition, mark } = step;
    const { any, asof, runtimeFilters }: Partial<JoinStep> = step.kind === "join" ? step : {};
    const equalities = (all: readonly JoinKey[]): string[] =>
      all.map(({ left, right, nullSafe }) => write.comparison(left, nullSafe ? "IS NOT DISTINCT FROM" : "=", right));
    const isHashed = keys.length > 0 || mark?.testKeys !== undefined;
    const isCross = step.type === "inner" && !isHashed && !condition && !asof;
    const type = isCross ? "CROSS" : step.type.replace(/[A-Z]/, " $&").toUpperCase();
    const inequality = ({ left, operator, right }: AsofCondition): string => write.comparison(left, operator, right);
    const build = step.inputs[1];
    const closest = asof ? [inequality(asof)] : [];
    const bounds =
      step.kind === "join" && !mark?.testKeys ? searchedBounds(step, outputIds(build), build.estimate?.rows ?? 0) : [];
    return {
      joinType: `${any ? "ANY " : ""}${asof ? "ASOF " : ""}${type}`,
      algorithm: joinAlgorithmName(step, isHashed),
      joinKeys: [...equalities(keys), ...closest].join(" AND ") || undefined,
      searchedRange: bounds.map(inequality).join(" AND ") || undefined,
      filter: condition && write.text(condition),
      mark: mark?.test ? write.text(mark.test) : mark?.testKeys && equalities(mark.testKeys).join(" AND "),
      runtimeFilters: runtimeFilters?.map(
        ({ id, key }) => `${this.#filterName(id)} from ${write.text(keys[key].right)}`,
      ),
    };
  }
}

function joinAlgorithmName(join: JoinStep | DependentJoinStep, isHashed: boolean): string {
  const algorithm = join.kind === "join" ? join.algorithm : undefined;
  if (algorithm === "merge") return "MergeJoin";
  if (algorithm === "lookup" || !isHashed) return "NestedLoopJoin";
  return join.estimate?.spills ? "SpillingHashJoin(HashJoin)" : "HashJoin";
}

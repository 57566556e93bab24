/**
 * What the Replacing, Summing, Aggregating and Collapsing engines make of rows with equal sort keys, for merges and for
 * FINAL alike. One scan groups the keys, and finds the ids of the rows that stay. A second gives those rows' other
 * columns. The keys come from the first, so a filter on them prunes it, and its run-time filter prunes the second.
 */
import type { ColumnDefinition, Folding } from "../catalog/definitions.js";
import type { StoredTable } from "../catalog/stored-table.js";
import { ROW_ID } from "../catalog/table.js";
import { byPartition, liveRows, type TablePart } from "../catalog/table-part.js";
import type { Conventions } from "../common/settings.js";
import { allOf, anyOf, call, cast, coerce, constant, reference } from "../expressions/build.js";
import { type Column, columnsOf, type Expression } from "../expressions/expression.js";
import { type AggregateStateType, isNumber, types } from "../types/data-type.js";
import { typeFromText } from "../types/from-syntax.js";
import { aggregateCall, filtered } from "./build-steps.js";
import type { IdAllocator } from "./columns.js";
import type { AggregateCall, Computed, JoinKey, Plan } from "./plan.js";
import { StoredScan } from "./stored-scan.js";

/** "merge" keeps the rows that must still cancel or hide rows of other parts. "final" has all parts, and drops those. */
export type FoldPurpose = "merge" | "final";

type FoldingOf<Kind> = Extract<Folding, { kind: Kind }>;

const ZERO = constant(types.UInt8, 0);
const ONE = constant(types.UInt8, 1);

const SETTLED_ROWS_TO_A_CONTESTED_ONE = 3;
const STANDARD: Conventions = { semantics: "standard", timeZone: "UTC" };

/** Without the rows that a ReplacingMergeTree's second column marks as deleted. */
function withoutDeleted(plan: Plan, scan: StoredScan, folding: Folding): Plan {
  if (folding.kind !== "replacing" || folding.isDeleted === undefined) return plan;
  const flag = coerce(reference(scan.column(folding.isDeleted)), types.Int64, STANDARD);
  return filtered(plan, call("equals", [call("ifNull", [flag, ZERO], STANDARD), ZERO], STANDARD));
}

/** The rows of a scan whose sort key `other` has, or has not. */
function withKeysOf(other: StoredTable, type: "semi" | "anti", scan: StoredScan): Plan {
  const { sortKey } = other.definition;
  const rivals = new StoredScan(other, scan.ids);
  const [own, theirs] = [scan.keys(sortKey), rivals.keys(sortKey)];
  const keys = own.map(({ expression: left }, i) => ({
    left,
    right: theirs[i].expression,
    nullSafe: left.type.nullable,
  }));
  return { kind: "join", type, inputs: [scan.plan, rivals.plan], keys };
}

class Folder {
  /** Of the keys, and of the rows. */
  private readonly grouped: StoredScan;
  private readonly rows: StoredScan;
  private readonly input: Plan;
  private readonly conventions: Conventions;
  private readonly keys: Computed[];
  private calls: AggregateCall[] = [];
  /** What the groups give for a column of the table, by its id. */
  private readonly folded = new Map<number, Expression>();

  constructor(
    private readonly table: StoredTable,
    private readonly wanted: readonly Column[],
    private readonly ids: IdAllocator,
    private readonly purpose: FoldPurpose,
    /** With it, only the keys that this table has are folded. */
    contested?: StoredTable,
  ) {
    const { sortKey } = table.definition;
    const virtual = wanted.filter(({ name }) => !table.column(name));
    this.grouped = new StoredScan(table, ids);
    this.rows = new StoredScan(table, ids, virtual);
    this.input = contested ? withKeysOf(contested, "semi", this.grouped) : this.grouped.plan;
    this.conventions = sortKey[0]?.conventions ?? STANDARD;
    this.keys = this.grouped.keys(sortKey);
    for (const [i, { expression }] of sortKey.entries()) {
      if (expression.kind === "column") this.folded.set(expression.id, reference(this.keys[i].column));
    }
  }

  private call(name: string, ...args: Expression[]): Expression {
    return call(name, args, this.conventions);
  }

  private aggregate(
    name: string,
    args: readonly Expression[],
    options?: Parameters<typeof aggregateCall>[3],
  ): Expression {
    const { ids, conventions } = this;
    return reference(this.calls[this.calls.push(aggregateCall(name, args, { ids, conventions }, options)) - 1].column);
  }

  /** Ends the calls that have been made so far. */
  private groups(input: Plan, keys: readonly Computed[] = this.keys): Plan {
    const { calls } = this;
    this.calls = [];
    return { kind: "aggregate", inputs: [input], keys, calls };
  }

  private joined(groups: Plan, keys: readonly JoinKey[], condition?: Expression): Plan {
    return { kind: "join", type: "inner", inputs: [this.rows.plan, groups], keys, condition };
  }

  private rowNamedBy(groups: Plan, rowId: Expression): Plan {
    return this.joined(groups, [{ left: reference(this.rows.rowId), right: rowId, nullSafe: false }]);
  }

  private replacing(folding: FoldingOf<"replacing">): Plan {
    const { version } = folding;
    const { grouped } = this;
    let latest = this.aggregate("max", [reference(grouped.rowId)]);
    let { input, keys } = this;
    if (version !== undefined) {
      // Of rows with the same version the latest wins, so those are settled first.
      const versions = grouped.column(version);
      const inner = [...keys, { column: versions, expression: reference(versions) }].map(({ column, expression }) => {
        return { column: this.ids.column(column.name, column.type), expression };
      });
      input = this.groups(input, inner);
      keys = keys.map(({ column }, i) => ({ column, expression: reference(inner[i].column) }));
      const best = this.aggregate("argMax", [latest, reference(inner[keys.length].column)]);
      latest = versions.type.nullable ? this.call("ifNull", best, this.aggregate("max", [latest])) : best;
    }
    const winners = this.rowNamedBy(this.groups(input, keys), latest);
    return this.purpose === "merge" ? winners : withoutDeleted(winners, this.rows, folding);
  }

  private mergedState({ id, type }: ColumnDefinition): Expression | undefined {
    const [value, rowId] = [this.grouped.column(id), this.grouped.rowId].map((column) => reference(column));
    if (type.kind === "AggregateFunction") return this.aggregate(`${type.name}MergeState`, [value], type);
    if (!type.mergedBy) return undefined;
    const { name, parameters } = typeFromText(
      `AggregateFunction(${type.mergedBy})`,
      "clickhouse",
    ) as AggregateStateType;
    // Lanes meet rows in any order, so those that depend on it go by the rows' ids.
    if (name === "any" || name === "anyLast")
      return this.aggregate(name === "any" ? "argMin" : "argMax", [value, rowId]);
    return this.aggregate(name, [value], { parameters });
  }

  private summing(folding: FoldingOf<"summing" | "aggregating">): Plan {
    const { grouped, table, conventions } = this;
    const { columns, sortKey, partitionKey } = table.definition;
    const inKeys = new Set([...sortKey, ...partitionKey].flatMap(({ expression }) => [...columnsOf(expression)]));
    const nonZero: Expression[] = [];
    let hasStates = false;
    for (const column of columns.filter(({ id }) => !inKeys.has(id))) {
      const { id, type } = column;
      const state = this.mergedState(column);
      const isSummed = !state && folding.kind === "summing" && (folding.columns?.includes(id) ?? isNumber(type));
      const value = isSummed ? this.aggregate("sum", [reference(grouped.column(id))]) : state;
      if (value) this.folded.set(id, cast(value, type, conventions));
      if (isSummed) nonZero.push(this.call("isDistinctFrom", this.folded.get(id) as Expression, ZERO));
      hasStates ||= state !== undefined;
    }
    const conditions = [this.call("greater", this.aggregate("count", []), ZERO)];
    if (nonZero.length > 0 && !hasStates) conditions.push(anyOf(nonZero, conventions));
    const first = this.aggregate("min", [reference(grouped.rowId)]);
    const groups = filtered(this.groups(this.input), allOf(conditions, conventions));
    const needsRows = this.wanted.some(({ name }) => !this.folded.has(table.column(name)?.id ?? -1));
    return needsRows ? this.rowNamedBy(groups, first) : groups;
  }

  private collapsing({ sign, version }: FoldingOf<"collapsing">): Plan {
    const { grouped, rows, table, conventions } = this;
    const [ownKeys, keys] = [rows.keys(table.definition.sortKey).map(({ expression }) => expression), [...this.keys]];
    if (version !== undefined) {
      const { name, type } = grouped.column(version);
      keys.push({ column: this.ids.column(name, type), expression: reference(grouped.column(version)) });
      ownKeys.push(reference(rows.column(version)));
    }
    const [signs, rowIds] = [reference(grouped.column(sign)), reference(grouped.rowId)];
    const balance = this.aggregate("sum", [signs]);
    const [last, lastState, firstCancel] = [
      this.aggregate("max", [rowIds]),
      this.aggregate("max", [rowIds], { filter: this.call("greater", signs, ZERO) }),
      this.aggregate("min", [rowIds], { filter: this.call("less", signs, ZERO) }),
    ];
    const is = (rowId: Expression): Expression => this.call("equals", reference(rows.rowId), rowId);
    const [more, fewer] = [this.call("greater", balance, ZERO), this.call("less", balance, ZERO)];
    const kept = [this.call("and", more, is(lastState)), this.call("and", fewer, is(firstCancel))];
    // With versions, rows may come in any order: each surplus row has yet to meet its partner.
    if (version !== undefined) kept.push(this.call("greater", this.call("abs", balance), ONE));
    else {
      const endsInState = this.call("and", this.call("equals", balance, ZERO), this.call("equals", last, lastState));
      kept.push(this.call("and", endsInState, this.call("or", is(lastState), is(firstCancel))));
    }
    const equal = keys.map(({ column }, i) => ({ left: ownKeys[i], right: reference(column), nullSafe: true }));
    const left = this.joined(this.groups(this.input, keys), equal, anyOf(kept, conventions));
    if (this.purpose === "final") {
      return filtered(
        left,
        this.call("and", this.call("greater", reference(rows.column(sign)), ZERO), this.call("not", fewer)),
      );
    }
    return {
      kind: "sort",
      inputs: [left],
      keys: [{ expression: reference(rows.rowId), descending: false, nullsFirst: false }],
    };
  }

  plan(folding: Folding): Plan {
    const input =
      folding.kind === "replacing"
        ? this.replacing(folding)
        : folding.kind === "collapsing"
          ? this.collapsing(folding)
          : this.summing(folding);
    const items = this.wanted.map((column) => {
      const expression =
        this.folded.get(this.table.column(column.name)?.id ?? -1) ?? reference(this.rows.named(column.name));
      return { column, expression };
    });
    return { kind: "project", inputs: [input], items };
  }
}

/** Gives exactly `wanted`, which have the names of the table's columns. */
export function foldedRows(
  table: StoredTable,
  folding: Folding,
  wanted: readonly Column[],
  ids: IdAllocator,
  purpose: FoldPurpose,
): Plan {
  return new Folder(table, wanted, ids, purpose).plan(folding);
}

/** Parts that folding would leave as they are, and of which no two share a key. */
function settledParts({ definition, attachedParts }: StoredTable): TablePart[] {
  const { sortKey, partitionKey } = definition;
  const isInKey = (id: number): boolean =>
    sortKey.some(
      ({ expression }) => expression.kind === "column" && expression.id === id && expression.type.kind !== "Float",
    );
  const keysStayApart = partitionKey.every(({ expression }) => [...columnsOf(expression)].every(isInKey));
  const folded = attachedParts.filter((part) => part.foldedBy);
  return (keysStayApart ? byPartition(folded) : [folded]).flatMap((group) => {
    const [largest] = group.toSorted((a, b) => liveRows(b) - liveRows(a));
    return group.filter(({ foldedBy }) => foldedBy === largest.foldedBy);
  });
}

/** As `foldedRows`, for FINAL. Where most rows are merged already, only the keys of the others are grouped. */
export function finalRows(table: StoredTable, folding: Folding, wanted: readonly Column[], ids: IdAllocator): Plan {
  const settledOnes = settledParts(table);
  const [settled, contested] = [
    table.only(settledOnes),
    table.only(table.attachedParts.filter((part) => !settledOnes.includes(part))),
  ];
  const isWorthIt = settled.statistics().rows > SETTLED_ROWS_TO_A_CONTESTED_ONE * contested.statistics().rows;
  // A merge keeps the rows that cancel others. A row's id depends on the parts that are read with it.
  const isPossible =
    folding.kind !== "collapsing" && table.sortOrder.length > 0 && wanted.every(({ name }) => name !== ROW_ID);
  if (!isWorthIt || !isPossible) return foldedRows(table, folding, wanted, ids, "final");
  const scan = new StoredScan(
    settled,
    ids,
    wanted.filter(({ name }) => !table.column(name)),
  );
  const uncontested = withoutDeleted(
    contested.parts.length > 0 ? withKeysOf(contested, "anti", scan) : scan.plan,
    scan,
    folding,
  );
  if (contested.parts.length === 0) {
    const items = wanted.map((column) => ({ column, expression: reference(scan.named(column.name)) }));
    return { kind: "project", inputs: [uncontested], items };
  }
  const own = wanted.map(({ name, type }) => ids.column(name, type));
  return {
    kind: "unionAll",
    inputs: [uncontested, new Folder(table, own, ids, "final", contested).plan(folding)],
    columns: wanted,
    sources: [wanted.map(({ name }) => scan.named(name).id), own.map(({ id }) => id)],
  };
}

/** INSERT ... ON CONFLICT: the offered rows are staged as they came, and joined with the table on its unique keys. */
import { analyzeExpression } from "../../analyzer/analyze.js";
import type { Change } from "../../catalog/changes.js";
import { foldsByOrder, type IndexDefinition } from "../../catalog/definitions.js";
import type { Row } from "../../catalog/recent-rows.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { isRecent, type TablePart } from "../../catalog/table-part.js";
import { takesAnyRows } from "../../catalog/table-writer.js";
import { areKeysFree, keysOfRows } from "../../catalog/unique-keys.js";
import { fail } from "../../common/errors.js";
import { allOf, call, constant, reference } from "../../expressions/build.js";
import type { Column, Expression } from "../../expressions/expression.js";
import { aggregateCall, filtered, picked } from "../../planner/build-steps.js";
import { IdAllocator, passThrough } from "../../planner/columns.js";
import type { Plan } from "../../planner/plan.js";
import { StoredScan } from "../../planner/stored-scan.js";
import type * as ast from "../../sql/ast.js";
import { isNested, types } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import { withIdentifiers } from "../definitions/stored-sql.js";
import { findTargetColumn, fitToTable, updatedColumns } from "../insert-columns.js";
import { runWrite } from "./run-write.js";
import { keysEqual } from "./unique-check.js";

/** `parts` are new rows. `changes` are to the rows that the table had, and `rows` counts those that were updated. */
type Resolution = Readonly<{ parts: readonly TablePart[]; changes: Change[]; rows: number }>;

/** A table with the same columns that takes any rows, and keeps them in the order in which they came. */
export function unsortedTwinOf({ record, definition }: StoredTable, { catalog }: StatementContext): StoredTable {
  return catalog.tableOf({
    ...record,
    definition: { ...definition, sortKey: [], partitionKey: [], indexes: [], checks: [] },
  });
}

function arbitersOf(table: StoredTable, named: readonly ast.Name[] | undefined): readonly IndexDefinition[] {
  const { uniqueIndexes } = table.shape;
  if (!named) return uniqueIndexes;
  const wanted = new Set(named.map((name) => findTargetColumn(name, table.definition).id));
  const isWanted = ({ keys }: IndexDefinition): boolean =>
    keys.length === wanted.size &&
    keys.every(({ expression }) => expression.kind === "column" && wanted.has(expression.id));
  const list = named.map(({ text }) => text).join(", ");
  const message = `No primary or unique key of ${table.name} has exactly the columns (${list})`;
  return [uniqueIndexes.find(isWanted) ?? fail("BAD_ARGUMENTS", message, { span: named[0].span })];
}

type Rows = Readonly<{ scan: StoredScan; plan: Plan }>;

function joinedOn(index: IndexDefinition, type: "inner" | "semi" | "anti", left: Rows, right: Rows): Rows {
  const keys = keysEqual(left.scan.keys(index.keys), right.scan.keys(index.keys));
  return { scan: left.scan, plan: { kind: "join", type, inputs: [left.plan, right.plan], keys } };
}

/** The rows of a small insert. */
const fewRowsOf = ({ parts }: StoredTable): Row[] | undefined =>
  parts.length > 0 && parts.every(isRecent) ? parts.flatMap(({ data }) => data.all()) : undefined;

class Resolver {
  private readonly ids = new IdAllocator();

  constructor(
    private readonly table: StoredTable,
    private readonly offered: StoredTable,
    private readonly arbiters: readonly IndexDefinition[],
    private readonly context: StatementContext,
  ) {}

  private rowsOf(table: StoredTable): Rows {
    const scan = new StoredScan(table, this.ids);
    return { scan, plan: scan.plan };
  }

  /** The table's rows that may share a key with an offered one. A few offered keys are looked up, not joined. */
  private rivalsIn(index: IndexDefinition): Rows {
    const { table, offered, context } = this;
    const { scan, plan } = this.rowsOf(table);
    const few = fewRowsOf(offered);
    if (!few) return { scan, plan };
    const conventions = { ...context.conventions, semantics: "standard" } as const;
    const keys = keysOfRows(few, index, table);
    const conditions = scan.keys(index.keys).flatMap(({ expression }, i) => {
      if (isNested(expression.type)) return [];
      const values = constant(
        types.Array(expression.type),
        keys.map((key) => key[i]),
      );
      return call("in", [expression, values], conventions);
    });
    return { scan, plan: conditions.length > 0 ? filtered(plan, allOf(conditions, conventions)) : plan };
  }

  private readonly withoutConflict = (): Rows =>
    this.arbiters.reduce(
      (rows, index) => joinedOn(index, "anti", rows, this.rivalsIn(index)),
      this.rowsOf(this.offered),
    );

  /** Of the rows that share a key, keeps the first (`min`) or the last (`max`). */
  private oneOfEach(source: () => Rows, which: "min" | "max"): () => Rows {
    const { ids, context } = this;
    const { conventions } = context;
    const narrowed = (rows: () => Rows, index: IndexDefinition) => (): Rows => {
      const [{ scan, plan }, rivals] = [rows(), rows()];
      const keys = rivals.scan.keys(index.keys);
      const winner = aggregateCall(which, [reference(rivals.scan.rowId)], { ids, conventions });
      const anti: Plan = {
        kind: "join",
        type: "anti",
        inputs: [plan, { kind: "aggregate", inputs: [rivals.plan], keys, calls: [winner] }],
        keys: keysEqual(
          scan.keys(index.keys),
          keys.map(({ column }) => passThrough(column)),
        ),
        condition: call("notEquals", [reference(scan.rowId), reference(winner.column)], conventions),
      };
      return { scan, plan: anti };
    };
    return this.offered.statistics().rows > 1 ? this.arbiters.reduce(narrowed, source) : source;
  }

  private async write({ scan, plan }: Rows): Promise<readonly TablePart[]> {
    const { table: into, ids, context } = this;
    return (await runWrite({ plan: picked(plan, scan.columns), ids }, { into, checks: true }, context)).parts;
  }

  /** For rows that are known to meet no conflict. */
  async addAll(): Promise<Resolution> {
    const { table, offered } = this;
    const fitAsTheyAre = takesAnyRows(table.schema) && table.definition.checks.length === 0;
    return { parts: fitAsTheyAre ? offered.parts : await this.write(this.rowsOf(offered)), changes: [], rows: 0 };
  }

  async ignore(): Promise<Resolution> {
    return { parts: await this.write(this.oneOfEach(this.withoutConflict, "min")()), changes: [], rows: 0 };
  }

  async replace(): Promise<Resolution> {
    const { table, ids, context } = this;
    const winners = this.oneOfEach(() => this.rowsOf(this.offered), "max");
    const losers = this.arbiters.map((index) => joinedOn(index, "semi", this.rivalsIn(index), winners()));
    const changes: Change[] = [];
    if (losers.length > 0) {
      const inputs = losers.map(({ plan }) => plan);
      const { name, type } = losers[0].scan.rowId;
      const plan: Plan = {
        kind: "unionAll",
        inputs,
        columns: [ids.column(name, type)],
        sources: losers.map(({ scan }) => [scan.rowId.id]),
      };
      const { deleted } = await runWrite({ plan, ids }, { deletesFrom: table }, context);
      changes.push({ kind: "delete", table: table.record, rows: deleted });
    }
    return { parts: await this.write(winners()), changes, rows: 0 };
  }

  /** Gives the new versions of the rows in conflict, and then their ids. */
  planUpdate(assignments: readonly ast.Assignment[], where: ast.Expression | undefined): Plan {
    const { table, ids, context } = this;
    const [existing, excluded] = [this.rivalsIn(this.arbiters[0]), this.rowsOf(this.offered)];
    const analyze = (syntax: ast.Expression): Expression =>
      analyzeOverBoth(syntax, existing.scan, excluded.scan, context);
    const pairs = joinedOn(this.arbiters[0], "inner", existing, excluded).plan;
    const updates = updatedColumns(assignments, table.definition, context).map(({ target, syntax }) => {
      const expression = syntax ? analyze(syntax) : reference(existing.scan.column(target.id));
      return { target, expression, column: ids.column(target.name, expression.type) };
    });
    const { rowId } = existing.scan;
    const items = [...updates.map(({ column, expression }) => ({ column, expression })), passThrough(rowId)];
    const values: Plan = { kind: "project", inputs: [where ? filtered(pairs, analyze(where)) : pairs], items };
    const given = updates.map(({ target, column }) => ({ target, value: column }));
    return fitToTable({ plan: values, ids, given }, table.definition, context, [rowId]);
  }

  async update(plan: Plan): Promise<Resolution> {
    const { table, ids, context } = this;
    const { parts, deleted } = await runWrite(
      { plan, ids },
      { into: table, deletesFrom: table, checks: true },
      context,
    );
    const changes: Change[] = [
      { kind: "delete", table: table.record, rows: deleted },
      { kind: "append", table: table.record, parts },
    ];
    const rows = parts.reduce((sum, part) => sum + part.rows, 0);
    const matched = [...deleted.values()].reduce((sum, { count }) => sum + count, 0);
    return {
      parts: matched === this.offered.statistics().rows ? [] : await this.write(this.withoutConflict()),
      changes,
      rows,
    };
  }
}

/** A bare name is the column of the table's row, and `excluded.name` that of the row which was offered. */
function analyzeOverBoth(
  syntax: ast.Expression,
  existing: StoredScan,
  excluded: StoredScan,
  context: StatementContext,
): Expression {
  const qualified = (name: string): string => `excluded.${name}`;
  const columns: Column[] = [
    ...existing.columns,
    ...excluded.columns.map((column) => ({ ...column, name: qualified(column.name) })),
  ];
  const flattened = withIdentifiers(syntax, ([first, second, ...rest]) => {
    if (second && first.text.toLowerCase() === "excluded")
      return [{ ...second, text: qualified(second.text) }, ...rest];
    return second && first.text === existing.table.definition.name ? [second, ...rest] : undefined;
  });
  return analyzeExpression(flattened, columns, context);
}

/** Rewriting a row that a later one hides would bring it back. A unique key within the sort key rules such rows out. */
function checkHidesNoRows({ definition, shape, name }: StoredTable): void {
  const isInSortKey = ({ keys }: IndexDefinition): boolean =>
    keys.every(({ sql }) => definition.sortKey.some((key) => key.sql === sql));
  if (!foldsByOrder(definition) || shape.uniqueIndexes.every(isInSortKey)) return;
  fail("BAD_ARGUMENTS", `${name} is a ${definition.engine.name}, so only a unique key within its sort key can update`, {
    hint: "insert the new version of the row",
  });
}

export async function resolveConflicts(
  table: StoredTable,
  offered: StoredTable,
  action: ast.OnConflict | "replace",
  context: StatementContext,
): Promise<Resolution> {
  // Under the lock, no other writer can take a key between the joins and the commit.
  await context.writes.lock([table.id], "all");
  const latest = context.snapshot.tablesById.get(table.id);
  const current = latest?.record.version === table.record.version ? latest : table;
  const arbiters = arbitersOf(current, action === "replace" ? undefined : action.columns);
  const resolver = new Resolver(current, offered, arbiters, context);
  if (action !== "replace" && action.assignments && arbiters.length !== 1) {
    fail("BAD_ARGUMENTS", `DO UPDATE needs one unique key, and ${table.name} has ${arbiters.length}`, {
      hint: "name its columns, as in ON CONFLICT (id)",
    });
  }
  if (action === "replace" || action.assignments) checkHidesNoRows(current);
  const few = fewRowsOf(offered);
  const isFree = few && arbiters.every((index) => areKeysFree(current, index, few));
  if (action === "replace") return isFree ? resolver.addAll() : resolver.replace();
  if (!action.assignments) return isFree ? resolver.addAll() : resolver.ignore();
  // It is planned in any case, so that a mistake in it shows.
  const update = resolver.planUpdate(action.assignments, action.where);
  return isFree ? resolver.addAll() : resolver.update(update);
}

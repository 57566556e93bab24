import { analyzeQuery } from "../../analyzer/analyze.js";
import type { Environment, Relation } from "../../analyzer/environment.js";
import type { Change } from "../../catalog/changes.js";
import type { StoredTable } from "../../catalog/stored-table.js";
import { asGlasshouseError, fail, present } from "../../common/errors.js";
import { lowerQuery } from "../../planner/lower/index.js";
import type * as ast from "../../sql/ast.js";
import { asReadBy, checkColumns } from "../access/reads.js";
import type { StatementContext } from "../context.js";
import { environmentOf } from "../definitions/stored-sql.js";
import { dictionaryRows } from "../dictionaries/use.js";
import { insertableColumns } from "../insert-columns.js";
import { Insertion } from "../insertion.js";
import { findRelation, insertTargetOf } from "../names.js";
import { viewQueryOf } from "../table-engines/views.js";

/** The table that a query starts from: the leftmost one of each of its branches, through subqueries. */
export function drivingTables(query: ast.Query, common: readonly ast.WithItem[] = []): ast.TableName[] {
  const known = [...(query.with?.items ?? []), ...common];
  if (query.kind === "setOperation") return query.inputs.flatMap((input) => drivingTables(input, known));
  let item = query.kind === "select" ? query.from : undefined;
  while (item?.kind === "join" || item?.kind === "arrayJoin") item = item.left;
  if (item?.kind === "derivedTable") return drivingTables(item.query, known);
  if (item?.kind !== "table") return [];
  const { database, name } = item.table;
  const named = known.find((each) => each.kind === "commonTable" && !database && each.name.text === name.text);
  if (named?.kind !== "commonTable") return [item.table];
  return drivingTables(
    named.query,
    known.filter((each) => each !== named),
  );
}

/** What a materialized view adds to its target for `rows`, which stand in for the table that it starts from. */
export async function changesOfView(
  view: StoredTable,
  rows: StoredTable,
  fedBy: readonly number[],
  context: StatementContext,
): Promise<Change[]> {
  const definition = present(view.definition.view, "view's query");
  const query = viewQueryOf(view);
  const driving = new Set(drivingTables(query));
  // Whoever inserts needs no right to what the view reads.
  const definer = context.session.instance.access.rightsOf(definition.definer, undefined);
  const environment: Environment = {
    ...environmentOf(definition, context),
    admit: (root) => checkColumns(root, definer),
    dictionary: (asked) =>
      dictionaryRows({ ...asked, viewDatabase: asked.viewDatabase ?? definition.database }, context, definer),
    table(name, database) {
      const relation = findRelation(name, database ?? definition.database, context);
      const isSource = driving.has(name) && relation.name === rows.definition.name;
      const read: Relation = isSource
        ? { kind: "table", table: rows, database: relation.database, name: relation.name }
        : relation;
      return asReadBy(definer, read, name, context);
    },
  };
  const tree = await analyzeQuery(query, environment);
  const target = insertTargetOf(view, context);
  if (fedBy.includes(target.id)) fail("TOO_DEEP_RECURSION", `Materialized views lead from ${target.name} back to it`);
  const given = insertableColumns(target.definition).flatMap((column) => {
    const value = tree.root.columns.find(({ name }, i) => (definition.columnNames?.[i] ?? name) === column.name);
    return value ? [{ target: column, value }] : [];
  });
  const fill = (insertion: Insertion): Promise<void> => insertion.write({ ...lowerQuery(tree), given });
  return (await Insertion.changesOf(target, context, fill, undefined, fedBy)).changes;
}

/** What all the materialized views on a table make of its new rows. */
export async function feedViews(
  rows: StoredTable,
  fedBy: readonly number[],
  context: StatementContext,
): Promise<Change[]> {
  // A view that is created meanwhile raises the table's version, and so sends this insert back to its start.
  const changes: Change[] = [{ kind: "append", table: rows.record, parts: [] }];
  for (const view of context.snapshot.viewsOn(rows.definition)) {
    try {
      changes.push(...(await changesOfView(view, rows, [...fedBy, rows.id], context)));
    } catch (cause) {
      const { codeName, message, hint } = asGlasshouseError(cause);
      fail(codeName, `In the materialized view ${view.name}: ${message}`, { hint, cause });
    }
  }
  return changes;
}

import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { authorize } from "../access/requirements.js";
import type { StatementContext } from "../context.js";
import { loadNamedIn, MAY_NAME_DICTIONARY } from "../dictionaries/use.js";
import { createHypotheticalOrder, dropHypothetical } from "../explain/hypotheticals.js";
import { heldBack } from "../files/held-back.js";
import { writeFile } from "../files/outfile.js";
import { runQuery } from "../planning.js";
import { createCluster, dropCluster } from "../remote/clusters.js";
import { followServers } from "../remote/database.js";
import type { Handler, Result } from "../result.js";
import { createFunction } from "../user-functions.js";
import { alter } from "./alter.js";
import { createTable } from "./create-table.js";
import { createView } from "./create-view.js";
import { createDatabase } from "./databases.js";
import { describe } from "./describe.js";
import { attach, detach, drop, truncate } from "./drop.js";
import { explain } from "./explain.js";
import { createIndex } from "./indexes.js";
import { insert } from "./insert.js";
import { updateOrDelete } from "./mutate.js";
import { optimize } from "./optimize.js";
import { killQuery, showProcesslist } from "./processes.js";
import { rename } from "./rename.js";
import { set, use } from "./set.js";
import { system } from "./system.js";
import { begin, commit, rollback } from "./transactions.js";

/** A handler whose code is loaded when it is first needed. */
function lazy<Name extends string, Kind extends ast.Statement["kind"]>(
  load: () => Promise<Record<NoInfer<Name>, Handler<Kind>>>,
  name: Name,
): Handler<Kind> {
  return async (statement, context) => (await (await load())[name](statement, context)) ?? undefined;
}

const access = () => import("../access/handlers.js");

const inspection = () => import("./show.js");
const backups = () => import("../backup/handlers.js");

const handlers: { readonly [Kind in ast.Statement["kind"]]?: Handler<Kind> } = {
  createHypotheticalOrder,
  alter,
  attach,
  optimize,
  system,
  begin,
  commit,
  createCluster,
  createDatabase,
  createFunction,
  createIndex,
  createTable,
  createView,
  delete: updateOrDelete,
  detach,
  exchange: rename,
  rename,
  rollback,
  truncate,
  update: updateOrDelete,
  describe,
  drop,
  dropCluster,
  dropHypothetical,
  explain,
  insert,
  killQuery,
  query: ({ query }, context) => runQuery(query, context),
  set,
  showProcesslist,
  use,
  alterEntity: lazy(access, "alterEntity"),
  copy: lazy(() => import("./copy.js"), "copy"),
  createDictionary: lazy(() => import("../dictionaries/definition.js"), "createDictionary"),
  backup: lazy(backups, "backup"),
  restore: lazy(backups, "restore"),
  checkTable: lazy(() => import("./check-table.js"), "checkTable"),
  createEntity: lazy(access, "createEntity"),
  dropEntity: lazy(access, "dropEntity"),
  externalDdl: lazy(() => import("./external-ddl.js"), "externalDdl"),
  grant: lazy(access, "grant"),
  revoke: lazy(access, "grant"),
  setDefaultRole: lazy(access, "setDefaultRole"),
  setRole: lazy(access, "setRole"),
  showAccess: lazy(access, "showAccess"),
  showCreateEntity: lazy(access, "showCreateEntity"),
  showEntities: lazy(access, "showEntities"),
  showGrants: lazy(access, "showGrants"),
  showPrivileges: lazy(access, "showPrivileges"),
  showQuota: lazy(access, "showQuota"),
  exists: lazy(inspection, "exists"),
  show: lazy(inspection, "show"),
  showCreate: lazy(inspection, "showCreate"),
  watch: lazy(() => import("./watch.js"), "watch"),
};

export async function runStatement(statement: ast.Statement, context: StatementContext): Promise<Result | undefined> {
  const { kind, span, output, cluster } = statement;
  authorize(statement, context);
  const handler = handlers[kind] as Handler<ast.Statement["kind"]> | undefined;
  if (!handler) fail("NOT_IMPLEMENTED", `${kind.replace(/[A-Z]/g, " $&").toUpperCase()} is not supported`, { span });
  context.applySettings(output?.settings);
  const following = followServers(statement, context);
  if (following) await following;
  if (cluster !== undefined)
    return void (await (await import("../remote/on-cluster.js")).onCluster(statement, cluster, context));
  const text = context.request.sql.slice(statement.span.start, statement.span.end);
  if (kind !== "query" && MAY_NAME_DICTIONARY.test(text)) await loadNamedIn(statement, context);
  for (;;) {
    try {
      const result = (await handler(statement, context)) ?? undefined;
      if (!result || !output?.outfile)
        return result && context.readsGuessedTypes ? await heldBack(result, context) : result;
      await writeFile(result, { ...output.outfile, format: output.format?.text }, context);
      return undefined;
    } catch (error) {
      if (!(await context.restartAfterConflict()) && !(await context.widenInferredTypes())) throw error;
    }
  }
}

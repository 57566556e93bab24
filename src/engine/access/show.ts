/** The SHOW statements about access. */
import { type Entity, includes } from "../../access/entities.js";
import { covers } from "../../access/grants.js";
import type * as ast from "../../sql/ast.js";
import { ENTITY_WORDS } from "../../sql/entities.js";
import { parseQuery } from "../../sql/parser.js";
import type { StatementContext } from "../context.js";
import { runQuery } from "../planning.js";
import { type Handler, type Result, resultOf, textColumns } from "../result.js";
import { nameOfEntity, unknownEntity } from "./edit.js";
import { createText, grantTexts } from "./entity-text.js";
import { scopeOfTarget } from "./scopes.js";
import { SHOW_PRIVILEGES, visibleEntities, visibleGrantees } from "./visibility.js";

const lines = (heading: string, texts: readonly string[], context: StatementContext): Result =>
  resultOf(
    textColumns(heading),
    texts.map((text) => [text]),
    context,
  );

const select = (sql: string, context: StatementContext): Promise<Result> => runQuery(parseQuery(sql), context);

/** Whether one that is hidden exists is hidden too. */
function visibleNamed<T extends Entity>(
  visible: readonly T[],
  kind: ast.EntityKind,
  name: ast.EntityName,
  context: StatementContext,
): T {
  const text = nameOfEntity(name, context);
  const found = visible.find((entity) => entity.name === text);
  if (!found) context.access.require(SHOW_PRIVILEGES[kind], [], name.span);
  return found ?? unknownEntity(kind, text, name.span);
}

export const showCreateEntity: Handler<"showCreateEntity"> = ({ entity: kind, names }, context) => {
  const visible: Entity[] = visibleEntities(kind, context.access);
  const chosen = names?.map((name) => visibleNamed(visible, kind, name, context)) ?? visible;
  return lines(`CREATE ${ENTITY_WORDS[kind]}`, chosen.map(createText), context);
};

export const showEntities: Handler<"showEntities"> = ({ entity: kind, only, on }, context) => {
  if (only) return select(`SELECT * FROM system.${only}_roles ORDER BY role_name`, context);
  const scope = on ? scopeOfTarget(on, context) : [];
  const names = visibleEntities(kind, context.access).flatMap((entity) => {
    if (entity.kind !== "rowPolicy") return [entity.name];
    return covers(scope, entity.scope) ? [scope.length === 2 ? entity.shortName : entity.name] : [];
  });
  return lines("name", names, context);
};

export const showGrants: Handler<"showGrants"> = ({ grantees }, context) => {
  const { access } = context;
  const visible = visibleGrantees(access);
  const names = grantees?.names.map((name) => visibleNamed(visible, "user", name, context).name) ?? [access.user.name];
  const chosen = visible.filter(({ name }) => includes({ all: grantees?.all ?? false, names }, [name]));
  return lines("GRANTS", chosen.flatMap(grantTexts), context);
};

export const showAccess: Handler<"showAccess"> = (_, context) => {
  const kinds = ["role", "profile", "user", "rowPolicy", "quota"] as const;
  const entities = kinds.flatMap((kind): Entity[] => visibleEntities(kind, context.access));
  return lines(
    "ACCESS",
    [...entities.map(createText), ...visibleGrantees(context.access).flatMap(grantTexts)],
    context,
  );
};

export const showPrivileges: Handler<"showPrivileges"> = (_, context) =>
  select("SELECT * FROM system.privileges", context);

export const showQuota: Handler<"showQuota"> = (_, context) => select("SELECT * FROM system.quota_usage", context);

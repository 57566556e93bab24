/** PostgreSQL's catalog functions and casts, as queries over the tables of `tables.ts`. */
import { fail } from "../../../common/errors.js";
import type { StatementContext } from "../../../engine/context.js";
import { databaseNames } from "../../../engine/names.js";
import { isAggregate } from "../../../functions/aggregate/index.js";
import type * as ast from "../../../sql/ast.js";
import { numberLiteral, stringLiteral, withAlias } from "../../../sql/build.js";
import { parseExpression } from "../../../sql/parser.js";
import { replaceSyntax, someSyntax, withSpan } from "../../../sql/rewrite.js";
import { pgTypes } from "../types.js";
import { SERVER_VERSION, variableValue } from "../variables.js";
import { catalogObjects } from "./objects.js";
import type { FactKind } from "./tables.js";

type Visited = Parameters<Parameters<typeof replaceSyntax>[1]>[0];

const MAY_USE_CATALOG = /pg_|public|format_type|_description|_privilege|current_s|version\s*\(|::\s*(reg|oid|name)/i;

const fact = (kind: FactKind, part = "0"): string =>
  `(SELECT fact_text FROM pg_facts WHERE fact_kind = '${kind}' AND fact_oid = $1 AND fact_part = ${part})`;

const NO_TEXT = "CAST(NULL AS TEXT)";

/** What each function is, with `$1` for its first argument. A user sees only what they have some privilege on. */
const FUNCTIONS: Readonly<Record<string, string>> = {
  col_description: fact("comment", "$2"),
  current_schema: "currentDatabase()",
  current_schemas: "[currentDatabase()]",
  format_type: `coalesce(${fact("type", "$2")}, ${fact("type", "-1")})`,
  has_database_privilege: "true",
  has_schema_privilege: "true",
  obj_description: fact("comment"),
  pg_encoding_to_char: "'UTF8'",
  pg_get_constraintdef: fact("constraint"),
  pg_get_expr: "$1",
  pg_get_indexdef: fact("index"),
  pg_get_serial_sequence: NO_TEXT,
  pg_get_userbyid: "'default'",
  pg_get_viewdef: fact("view"),
  pg_is_in_recovery: "false",
  pg_size_pretty: "formatReadableSize($1)",
  pg_table_is_visible: `${fact("schema")} = currentDatabase()`,
  pg_table_size: `toUInt64(${fact("bytes")})`,
  pg_total_relation_size: `toUInt64(${fact("bytes")})`,
  pg_type_is_visible: "true",
  shobj_description: fact("comment"),
  version: `'PostgreSQL ${SERVER_VERSION} (Glasshouse)'`,
};

const CASTS: Readonly<Record<string, string>> = {
  oid: "toUInt32($1)",
  name: "toString($1)",
  regclass: fact("name"),
  regnamespace: fact("name"),
  regtype: fact("type", "-1"),
};

/** Catalogs of things that Glasshouse does not have. */
const ALWAYS_EMPTY =
  /^pg_(auth_members|collation|depend|enum|extension|foreign_\w+|inherits|partitioned_table|policy|proc|publication\w*|range|rewrite|sequence|statistic_ext|tablespace|trigger)$/;

function hasNoRows(from: ast.FromItem | undefined): boolean {
  if (from?.kind === "table") return !from.table.database && ALWAYS_EMPTY.test(from.table.name.text);
  if (from?.kind !== "join" || from.type === "full") return false;
  return (from.type !== "right" && hasNoRows(from.left)) || (from.type !== "left" && hasNoRows(from.right));
}

function aggregates(columns: readonly ast.Expression[]): boolean {
  const own = replaceSyntax(columns, (node) =>
    node.kind === "subquery" ? { kind: "null", span: node.span } : undefined,
  );
  return someSyntax(own, (node) => node.kind === "call" && isAggregate(node.name));
}

/** Its columns are never computed, so what they call need not exist. */
function withoutRows({ columns, span }: ast.Select): ast.Select {
  const nothing = withSpan(parseExpression(NO_TEXT), span);
  const named = columns.map((column) => {
    const name = column.alias ?? (column.kind === "identifier" ? column.parts.at(-1) : undefined);
    return name ? withAlias(nothing, name) : nothing;
  });
  return { kind: "select", columns: named, where: { kind: "boolean", value: false, span }, span };
}

class Rewriter {
  hasChanged = false;

  constructor(private readonly context: StatementContext) {}

  within<T>(syntax: T): T {
    return replaceSyntax(syntax, (node) => {
      const replacement = this.replacementOf(node);
      this.hasChanged ||= replacement !== undefined;
      return replacement;
    });
  }

  private replacementOf(node: Visited | ast.TableName): Visited | undefined {
    if (node.kind === "tableName") return this.inPublicSchema(node) as Visited | undefined;
    if (node.kind === "select")
      return hasNoRows(node.from) && !aggregates(node.columns) ? withoutRows(node) : undefined;
    const value =
      node.kind === "call" ? this.valueOf(node) : node.kind === "identifier" ? this.bareWord(node) : undefined;
    return value && "alias" in node && node.alias ? withAlias(value, node.alias) : value;
  }

  /** `public` is the current database, unless there is one of that name. */
  private inPublicSchema({ kind, database, name, span }: ast.TableName): ast.TableName | undefined {
    if (database?.text !== "public" || databaseNames(this.context).includes("public")) return undefined;
    return { kind, name, span };
  }

  private bareWord({ parts: [first, ...rest], span }: ast.Identifier): ast.Expression | undefined {
    const isSchema = rest.length === 0 && !first.quoted && first.text.toLowerCase() === "current_schema";
    return isSchema ? stringLiteral(this.context.session.database, span) : undefined;
  }

  private valueOf(call: ast.Call): ast.Expression | undefined {
    const { args, span } = call;
    const name = call.name.toLowerCase();
    const [first, second] = args;
    if (name === "current_setting" && first?.kind === "string") {
      const value = variableValue(first.value, this.context.session);
      return value === undefined ? undefined : stringLiteral(value, span);
    }
    const cast = name === "cast" && second?.kind === "type" ? second.name.toLowerCase() : undefined;
    if (cast?.startsWith("reg") && first.kind === "string")
      return numberLiteral(String(this.oidNamed(first, cast)), span);
    const [templates, key] = cast ? [CASTS, cast] : [FUNCTIONS, name];
    if (!Object.hasOwn(templates, key)) return undefined;
    const given = this.within(args);
    return replaceSyntax(withSpan(parseExpression(templates[key]), span), (node) =>
      node.kind === "parameter" ? (given[Number(node.key)] ?? { kind: "null", span }) : undefined,
    );
  }

  private oidNamed({ value, span }: ast.StringLiteral, cast: string): number {
    if (/^\d+$/.test(value)) return Number(value);
    const { schemas, relations } = catalogObjects(this.context);
    const [name, schema = "public"] = value.replaceAll('"', "").split(".").reverse();
    const database = schema === "public" ? this.context.session.database : schema;
    const found =
      cast === "regtype"
        ? pgTypes.find((type) => type.name === name || type.title === name)
        : cast === "regnamespace"
          ? schemas.find((candidate) => candidate.name === name)
          : relations.find(({ definition }) => definition.name === name && definition.database === database);
    return found?.oid ?? fail(cast === "regtype" ? "UNKNOWN_TYPE" : "UNKNOWN_TABLE", `There is no ${value}`, { span });
  }
}

/** The statement itself if it uses nothing of PostgreSQL's catalog. */
export function withCatalogFunctions(statement: ast.Statement, context: StatementContext): ast.Statement {
  if (!MAY_USE_CATALOG.test(context.request.sql.slice(statement.span.start, statement.span.end))) return statement;
  const rewriter = new Rewriter(context);
  const rewritten = rewriter.within(statement);
  return rewriter.hasChanged ? rewritten : statement;
}

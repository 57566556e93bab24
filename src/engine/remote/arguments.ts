/** The arguments that name a table on another server, in ClickHouse's order. */

import { HIDDEN } from "../../access/secrets.js";
import { fail, type Span } from "../../common/errors.js";
import type { Constant } from "../../expressions/expression.js";
import type { RemoteName } from "../../remote/dialect.js";
import { hostAndPort, parseAddress, type Server, type ServerKind, usualTls } from "../../remote/server.js";
import type * as ast from "../../sql/ast.js";
import { escapeText } from "../../types/escapes.js";
import type { StatementContext } from "../context.js";

export type Location = Readonly<{ server: Server; name: RemoteName }>;

/** A name stands for its own text, and `db.table` for two arguments. No error shows a value, which may be a password. */
export function textsOf(args: readonly ast.Expression[], fold: (argument: ast.Expression) => Constant): string[] {
  return args.flatMap((argument) => {
    if (argument.kind === "identifier") return argument.parts.map(({ text }) => text);
    const { value } = fold(argument);
    if (typeof value === "string") return value;
    return fail("ILLEGAL_TYPE_OF_ARGUMENT", "The arguments that name a server must be strings", {
      span: argument.span,
    });
  });
}

function checkCount(texts: readonly string[], fewest: number, most: number, usage: string): void {
  if (texts.length < fewest || texts.length > most)
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `The arguments are ${usage}`);
}

/** With `table`, the arguments are those of a database, which name none. */
export function locate(
  kind: ServerKind,
  given: readonly string[],
  options: { secure?: boolean; table?: string } = {},
): Location {
  const texts = [...given];
  const hasTable = options.table === undefined;
  if (kind === "ClickHouse") {
    const [, database, table] = /^([^.]+)\.(.+)$/.exec(texts[1] ?? "") ?? [];
    if (table) texts.splice(1, 1, database, table);
    checkCount(texts, 3, 5, "'host:port', database, table [, user [, password]]");
  } else {
    if (options.table !== undefined) texts.splice(2, 0, options.table);
    const hasSchema = kind === "PostgreSQL";
    const usage = `'host:port', database, ${hasTable ? "table, " : ""}user, password${hasSchema ? " [, schema]" : ""}`;
    checkCount(texts, 5, hasSchema ? 6 : 5, usage);
  }
  const [address, database, table, user = "default", password = "", schema] = texts;
  if (database === "" || user === "") fail("BAD_ARGUMENTS", "The database and the user cannot be empty");
  const server = { kind, ...parseAddress(kind, address, options.secure), database, user, password };
  return { server, name: { schema: schema || undefined, table } };
}

/** As SHOW CREATE prints them. */
export function shownArguments({ server, name }: Location, hasTable = true): string[] {
  const address =
    hostAndPort(server) + (server.tls === usualTls(server.kind, server.host) ? "" : `?sslmode=${server.tls}`);
  const texts = [address, server.database, hasTable ? name.table : [], server.user, HIDDEN, name.schema ?? []];
  return texts.flat().map((text) => `'${escapeText(text)}'`);
}

/** For a table function that was given a password. */
export function refuseStoredPassword({ statement }: StatementContext, span: Span, hint?: string): void {
  if (statement?.kind !== "createView") return;
  fail("BAD_ARGUMENTS", "A view cannot hold a password, since its text is shown and backed up", { span, hint });
}

import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { elementsOf } from "../../sql/build.js";
import type { Handler } from "../result.js";
import { runStatement } from "./index.js";

/** The primary key sorts the table, and its columns hold no NULL. MySQL's names of columns ignore case. */
function withKeyOrder(statement: ast.CreateTable): ast.CreateTable {
  const key = statement.elements?.find((element) => element.kind === "primaryKey")?.key;
  if (!key) return statement;
  const parts = elementsOf(key);
  const isInKey = ({ text }: ast.Name): boolean =>
    parts.some((part) => part.kind === "identifier" && part.parts[0].text.toLowerCase() === text.toLowerCase());
  const elements = statement.elements?.map((element) =>
    element.kind === "column" && isInKey(element.name) ? { ...element, nullable: false } : element,
  );
  const items = parts.map(
    (expression): ast.OrderItem => ({ kind: "order", expression, descending: false, span: expression.span }),
  );
  return { ...statement, elements, storage: { orderBy: { items, expression: key } } };
}

export const externalDdl: Handler<"externalDdl"> = ({ database, sourceDatabase, statement }, context) => {
  const ours = (table: ast.TableName): ast.TableName => {
    if (!table.database || table.database.text === sourceDatabase.text) return { ...table, database };
    return fail("BAD_ARGUMENTS", `The table is not in MySQL's database ${sourceDatabase.text}`, { span: table.span });
  };
  if (statement.kind === "createTable") {
    const like = statement.like?.kind === "tableName" ? ours(statement.like) : undefined;
    return runStatement({ ...withKeyOrder(statement), table: ours(statement.table), like }, context);
  }
  if ("names" in statement) return runStatement({ ...statement, names: statement.names.map(ours) }, context);
  const pairs = statement.pairs.map(({ from, to }) => ({ from: ours(from), to: ours(to) }));
  return runStatement({ ...statement, pairs }, context);
};

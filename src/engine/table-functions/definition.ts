import type { Privilege } from "../../access/privileges.js";
import type { Relation, TableFunctionCall } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { type NamedType, typeName } from "../../types/data-type.js";
import type { StatementContext } from "../context.js";
import type { Result } from "../result.js";

export type TableFunction = Readonly<{
  name: string;
  summary: string;
  /** The fewest and the most arguments. */
  arity: readonly [number, number];
  /** The same arguments always give the same table, so a plan over it can be kept. */
  pure?: boolean;
  /** What a user needs in order to call it, if it reaches outside the database. */
  privilege: Privilege | undefined;
  /** Fold the arguments before the first `await`. */
  open(call: TableFunctionCall, context: StatementContext): Relation | Promise<Relation>;
  /** Serves INSERT INTO FUNCTION. `rowsAs` starts the statement's query, with its columns cast to a structure if given. */
  write?(
    call: TableFunctionCall,
    rowsAs: (structure: readonly NamedType[] | undefined) => Promise<Result>,
    context: StatementContext,
  ): Promise<void>;
}>;

export function textArgument(call: TableFunctionCall, argument: ast.Expression): string {
  const { type, value } = call.constant(argument);
  if (typeof value === "string") return value;
  const message = `Table function ${call.syntax.name} takes a string here, not ${typeName(type)}`;
  return fail("ILLEGAL_TYPE_OF_ARGUMENT", message, { span: argument.span });
}

/** A float counts if it is whole, as `1e6` is. */
export function integerArgument(call: TableFunctionCall, argument: ast.Expression): bigint {
  const { type, value } = call.constant(argument);
  if (type.kind === "Int" && value !== null) return BigInt(value as number | bigint);
  if (type.kind === "Float" && Number.isInteger(value)) return BigInt(value as number);
  const message = `Table function ${call.syntax.name} takes a whole number here, not ${typeName(type)}`;
  return fail("ILLEGAL_TYPE_OF_ARGUMENT", message, { span: argument.span });
}

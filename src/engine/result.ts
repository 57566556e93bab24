import { blockOf } from "../columns/values.js";
import type { Block } from "../columns/vector.js";
import type { Encoding } from "../pipeline/steps/encode.js";
import type * as ast from "../sql/ast.js";
import { type NamedType, types } from "../types/data-type.js";
import type { Value } from "../types/value.js";
import type { StatementContext } from "./context.js";

/** The rows of a statement, which runs as they are taken. Each block is valid until the next is asked for. */
export type Result = Readonly<{
  columns: readonly NamedType[];
  blocks: AsyncIterable<Block> | Iterable<Block>;
  /** Runs the query in place of `blocks`, with its lanes encoding the rows. Each block is a part; see `partOf`. */
  encode?: (encoding: Encoding) => AsyncIterable<Block>;
  /** It is expected to have enough rows to repay `encode`, whose pipeline is built anew. */
  isLarge?: boolean;
  /** It waits for changes between its parts, each of which ends with an empty block and must be passed on at once. */
  isLive?: boolean;
  /** The format that the statement itself asks for, as COPY TO STDOUT does. */
  format?: string;
  /** Computes the row of WITH TOTALS, once `blocks` has ended. */
  totals?: () => AsyncIterable<Block>;
}>;

export type StatementOf<Kind extends ast.Statement["kind"]> = ast.Statement extends infer One
  ? One extends { kind: infer Kinds }
    ? Kind extends Kinds
      ? One
      : never
    : never
  : never;

/** Runs one kind of statement. One that gives no rows is done when this returns. */
export type Handler<Kind extends ast.Statement["kind"]> = (
  statement: StatementOf<Kind>,
  context: StatementContext,
) => Result | void | Promise<Result | undefined> | Promise<void>;

export function resultOf(
  columns: readonly NamedType[],
  rows: readonly (readonly Value[])[],
  context: StatementContext,
): Result {
  const columnTypes = columns.map(({ type }) => type);
  return { columns, blocks: rows.length === 0 ? [] : [blockOf(columnTypes, rows, context.openRegion())] };
}

export const textColumns = (...names: string[]): NamedType[] => names.map((name) => ({ name, type: types.String }));

import type { TableFunctionCall } from "../../analyzer/environment.js";
import { NumbersTable, type Sequence } from "../../catalog/numbers-table.js";
import { fail } from "../../common/errors.js";
import { integerArgument, type TableFunction } from "./definition.js";

const END_OF_RANGE = 2n ** 64n;

function sequenceOf(call: TableFunctionCall): Sequence {
  const { name, args, span } = call.syntax;
  const values = args.map((argument) => {
    const value = integerArgument(call, argument);
    if (value >= 0n && value < END_OF_RANGE) return value;
    return fail("ILLEGAL_TYPE_OF_ARGUMENT", `${name} takes a UInt64, not ${value}`, { span: argument.span });
  });
  if (values.length === 0) return { first: 0n, count: Number.POSITIVE_INFINITY, step: 1n };
  const [first, length, step = 1n] = values.length === 1 ? [0n, values[0]] : values;
  if (step === 0n) fail("BAD_ARGUMENTS", `The step of ${name} cannot be 0`, { span });
  if (first + length > END_OF_RANGE) fail("ARGUMENT_OUT_OF_BOUND", `${name} would pass the largest UInt64`, { span });
  const count = Number((length + step - 1n) / step);
  // No query reaches the end of a sequence too long to count exactly.
  return { first, step, count: Number.isSafeInteger(count) ? count : Number.POSITIVE_INFINITY };
}

function define(name: string, parallel: boolean, order: string): TableFunction {
  return {
    name,
    summary: `\`${name}([first,] length [, step])\`: a UInt64 column, \`number\`, ${order}. Endless with no arguments.`,
    arity: [0, 3],
    pure: true,
    privilege: undefined,
    open: (call) => ({ kind: "table", name, table: new NumbersTable(name, sequenceOf(call), parallel) }),
  };
}

export const numbers = define("numbers", false, "in order");
export const parallelNumbers = define("numbers_mt", true, "read by several threads");

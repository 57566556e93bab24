/** Table functions that are queries over `numbers`. */
import type { Relation, TableFunctionCall } from "../../analyzer/environment.js";
import { fail } from "../../common/errors.js";
import { constantSyntax } from "../../expressions/expression-syntax.js";
import type * as ast from "../../sql/ast.js";
import { call as callOf, identifier, numberLiteral, stringLiteral } from "../../sql/build.js";
import { isDate, isTimestamp, type NamedType, types } from "../../types/data-type.js";
import { integerArgument, type TableFunction } from "./definition.js";
import { castTo, nameAt } from "./structure.js";

const MOST_STEPS = 2n ** 40n;

function overNumbers(source: string, count: bigint | undefined, value: ast.Expression, column: NamedType): Relation {
  const { span } = value;
  const numbers = callOf(source, count === undefined ? [] : [numberLiteral(String(count), span)], span);
  const from = { kind: "tableFunction", call: numbers, span } as const;
  return { kind: "view", name: column.name, query: { kind: "select", columns: [castTo(value, column)], from, span } };
}

function zerosFrom(name: string, source: string): TableFunction {
  return {
    name,
    summary: `\`${name}([length])\`: a UInt8 column, \`zero\`, with as many rows as \`${source}\`.`,
    arity: [0, 1],
    privilege: undefined,
    open(call) {
      const { args, span } = call.syntax;
      const count = args[0] && integerArgument(call, args[0]);
      return overNumbers(source, count, numberLiteral("0", span), { name: "zero", type: types.UInt8 });
    },
  };
}

export const zeros = zerosFrom("zeros", "numbers");
export const parallelZeros = zerosFrom("zeros_mt", "numbers_mt");

/** The first count from 0 up for which `holds` fails. */
function firstFailure(holds: (count: bigint) => boolean): bigint {
  let [low, high] = [0n, 1n];
  while (high < MOST_STEPS && holds(high - 1n)) [low, high] = [high, 2n * high];
  while (low < high) {
    const middle = (low + high) / 2n;
    if (holds(middle)) low = middle + 1n;
    else high = middle;
  }
  return low;
}

function openSeries(call: TableFunctionCall, name: string, includesEnd: boolean): Relation {
  const { args, span } = call.syntax;
  const { semantics } = call.settings;
  const apply = (operation: string, ...operands: ast.Expression[]) => callOf(operation, operands, span);
  const whole = (value: bigint) => numberLiteral(String(value), span);
  const as = (value: ast.Expression, type: string) => apply("CAST", value, stringLiteral(type, span));
  const given = [...(args.length === 1 ? [whole(0n)] : []), ...args, whole(1n)].slice(0, 3).map(call.constant);
  const [start, end, step] = given.map((each) => constantSyntax(each, semantics));
  const number = identifier(nameAt("number", call.syntax));
  if (given.some(({ value }) => value === null)) return overNumbers("numbers", 0n, number, { name, type: types.Int64 });
  if (Number(given[2].value) === 0) fail("INVALID_SETTING_VALUE", `The step of ${name} cannot be 0`, { span });

  if (given.every(({ type }) => type.kind === "Int")) {
    const [first, last, stride] = given.map(({ value }) => BigInt(value as number | bigint));
    const [distance, size] = stride > 0n ? [last - first, stride] : [first - last, -stride];
    const reach = includesEnd ? distance : distance - 1n;
    const isUnsigned = first >= 0n && last >= 0n && (semantics === "clickhouse" || (first | last) >= 2n ** 63n);
    const wide = (first < 0n ? -first : first) + distance < 2n ** 62n ? "Int64" : "Int128";
    const value = apply("plus", apply("multiply", as(number, wide), step), start);
    const type = isUnsigned ? types.UInt64 : types.Int64;
    return overNumbers("numbers", reach < 0n ? 0n : reach / size + 1n, value, { name, type });
  }

  // Months differ in length, and floats round, so the length is found by trying the very expression.
  const isTemporal = isDate(given[0].type) || isTimestamp(given[0].type);
  const unit = given[2].type.kind === "Interval" ? given[2].type.unit : undefined;
  if (isTemporal !== (unit !== undefined))
    fail("ILLEGAL_TYPE_OF_ARGUMENT", `${name} takes numbers, or two dates or timestamps and an interval`, { span });
  const valueAt = (position: ast.Expression): ast.Expression => {
    const offset = apply("multiply", as(position, "Int64"), unit ? whole(BigInt(given[2].value as bigint)) : step);
    return apply("plus", start, unit ? apply(`toInterval${unit}`, offset) : offset);
  };
  const before = `${Number(given[2].value) > 0 ? "less" : "greater"}${includesEnd ? "OrEquals" : ""}`;
  const count = firstFailure((position) => Boolean(call.constant(apply(before, valueAt(whole(position)), end)).value));
  if (count >= MOST_STEPS) fail("ARGUMENT_OUT_OF_BOUND", `${name} would have no end`, { span });
  return overNumbers("numbers", count, valueAt(number), { name, type: call.constant(valueAt(whole(0n))).type });
}

function series(name: string, column: string, includesEnd: boolean): TableFunction {
  const extent = includesEnd ? "up to and including" : "up to before";
  return {
    name,
    summary: `\`${name}([start,] end [, step])\`: numbers, dates or timestamps ${extent} the end, as \`${column}\`.`,
    arity: [1, 3],
    privilege: undefined,
    open: (call) => openSeries(call, column, includesEnd),
  };
}

export const seriesFunctions = [
  series("generate_series", "generate_series", true),
  series("generateSeries", "generate_series", true),
  series("range", "range", false),
];

/** Making tuples, taking them apart, and arithmetic on each of their fields. */
import { makeVector } from "../../columns/vector.js";
import { fail } from "../../common/errors.js";
import { writeSequence } from "../../kernels/vectors.js";
import { type DataType, type TupleType, typeName, types } from "../../types/data-type.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { elementOf, isInteger, isText, wrongArgument } from "./arguments.js";
import { mapped } from "./arrays/lambdas.js";
import { OWN_NULLS, sameAs, scalar } from "./define.js";
import { relabel } from "./logic.js";

function bindTuple({ args }: CallSite): ScalarBinding {
  const type = types.Tuple(args.map((arg) => arg.type));
  const values = args.map(({ constant }) => constant);
  return {
    type,
    constant: values.every((value) => value !== undefined) ? values : undefined,
    execute: (children, rows, region) => {
      const data = region.allocateRows(rows, 4);
      writeSequence(data, rows);
      return makeVector(type, data, { children });
    },
  };
}

/** The same value under another type of the same layout. */
export const relabeled = ({ compose }: CallSite, value: Argument, type: DataType): Argument =>
  compose.apply("relabel", [value], relabel(type));

function fieldIndex(site: CallSite, { names, elements }: TupleType): number {
  const { type, constant } = site.args[1];
  if (constant === undefined || !(isText(type) || isInteger(type))) wrongArgument(site, 1, "a constant name or number");
  if (typeof constant === "string") return names?.indexOf(constant) ?? -1;
  return Number(constant) < 0 ? elements.length + Number(constant) : Number(constant) - 1;
}

const hasField = (site: CallSite, type: DataType): boolean =>
  type.kind === "Array"
    ? hasField(site, type.element)
    : type.kind === "Tuple" && fieldIndex(site, type) in type.elements;

function bindTupleElement(site: CallSite): ScalarBinding {
  const { compose } = site;
  const [tuple, ...rest] = site.args;
  const { type } = tuple;
  if (type.kind === "Nothing") return { type, constant: null };
  if (type.kind === "Array" && rest[1] && !hasField(site, type)) return sameAs(rest[1]);
  if (type.kind === "Array")
    return sameAs(mapped(site, [tuple], (each) => compose.call("tupleElement", each, ...rest)));
  if (type.kind !== "Tuple") wrongArgument(site, 0, "a tuple");
  const index = fieldIndex(site, type);
  const field = type.elements[index];
  if (!field && rest[1]) return sameAs(rest[1]);
  if (!field) {
    const code = isText(rest[0].type) ? "NOT_FOUND_COLUMN_IN_BLOCK" : "ARGUMENT_OUT_OF_BOUND";
    fail(code, `${typeName(type)} has no element ${rest[0].constant}`);
  }
  return sameAs(
    compose.apply(`tupleElement.${index}`, [tuple], { type: field, emit: (_, [value]) => value.field(index) }),
  );
}

/** The fields at each position of the tuples among `args`, with any other argument beside each. */
export function alignedFields(site: CallSite, args: readonly Argument[]): Argument[][] {
  const columns = args.map((arg) => (arg.type.kind === "Tuple" ? site.compose.fields(arg) : undefined));
  const sizes = new Set(columns.filter((fields) => fields !== undefined).map(({ length }) => length));
  if (sizes.size !== 1) fail("ILLEGAL_TYPE_OF_ARGUMENT", `The tuples of ${site.name} must have the same size`);
  return Array.from({ length: [...sizes][0] }, (_, i) => args.map((arg, side) => columns[side]?.[i] ?? arg));
}

function fieldwise(site: CallSite, operation: string): Argument {
  const fields = alignedFields(site, site.args).map((operands) => site.compose.call(operation, ...operands));
  return site.compose.call("tuple", ...fields);
}

/** Arithmetic on tuples or arrays works on each element. Gives undefined for other operands. */
export function bindElementwise(site: CallSite): ScalarBinding | undefined {
  const { args, name, compose } = site;
  const arrays = args.filter(({ type }) => type.kind === "Array");
  const nested = arrays.length ? arrays : args.filter(({ type }) => type.kind === "Tuple");
  const isSum = name === "plus" || name === "minus";
  if (nested.length === 0 || (isSum && nested.length === 1)) return undefined;
  if (arrays.length === 0) return sameAs(fieldwise(site, name));
  const each = (...elements: Argument[]): Argument =>
    compose.call(name, ...args.map((arg) => elements[arrays.indexOf(arg)] ?? arg));
  return sameAs(mapped(site, arrays, each));
}

/** Each operation, with its example's results for `(7, 9)` and `(2, 3)`, and for `(7, 9)` and 2. */
const OPERATIONS = [
  ["plus", "(9,12)", "", "vectorSum"],
  ["minus", "(5,6)", "", "vectorDifference"],
  ["multiply", "(14,27)", "(14,18)"],
  ["divide", "(3.5,3)", "(3.5,4.5)"],
  ["intDiv", "(3,3)", "(3,4)"],
  ["intDivOrZero", "(3,3)", "(3,4)"],
  ["modulo", "(1,0)", "(1,1)"],
  ["positiveModulo", "(1,0)", "(1,1)"],
];

function arithmeticFamily([operation, ofTuples, byNumber, ...aliases]: readonly string[]): ScalarFunction[] {
  const name = `tuple${operation[0].toUpperCase()}${operation.slice(1)}`;
  const expand = (site: CallSite): Argument => fieldwise(site, operation);
  const pairwise = scalar(
    [name, ...aliases].join(" "),
    `\`${operation}\` of the fields at each position of two tuples.`,
    ["(7, 9), (2, 3)", ofTuples],
    { takes: ["tuple", "tuple"], expand },
  );
  if (!byNumber) return [pairwise];
  const summary = `\`${operation}\` of each field of a tuple and a number.`;
  return [
    pairwise,
    scalar(`${name}ByNumber`, summary, ["(7, 9), 2", byNumber], { takes: ["tuple", "number"], expand }),
  ];
}

const namesOf = ({ names, elements }: TupleType): readonly string[] => names ?? elements.map((_, i) => `${i + 1}`);

function namedTuple(site: CallSite, entries: readonly (readonly [string, Argument])[]): Argument {
  const fields = entries.map(([, field]) => field);
  const type = types.Tuple(
    fields.map((field) => field.type),
    entries.map(([name]) => name),
  );
  return relabeled(site, site.compose.call("tuple", ...fields), type);
}

function leavesOf(site: CallSite, value: Argument, path: readonly string[]): [string, Argument][] {
  const { type } = value;
  if (type.kind === "Array" && elementOf(value).kind === "Tuple") {
    const names = (elementOf(value) as TupleType).names ?? [];
    const field = (i: number): Argument => site.compose.call("tupleElement", value, site.compose.literal(i + 1));
    if (names.length > 0) return names.flatMap((name, i) => leavesOf(site, field(i), [...path, name]));
  }
  if (type.kind !== "Tuple" || !type.names) return [[path.join("."), value]];
  return site.compose.fields(value).flatMap((field, i) => leavesOf(site, field, [...path, namesOf(type)[i]]));
}

export const tupleFunctions = (): ScalarFunction[] => [
  scalar("tuple row", "`(a, b, ...)`: a tuple of the arguments.", ["1, 'a'", "(1,'a')"], {
    takes: ["any*"],
    traits: OWN_NULLS,
    bind: bindTuple,
  }),
  scalar(
    "tupleElement struct_extract",
    "`t.n`: a tuple's element by its name or number, or else a default. Of an array of tuples, that of each.",
    ["@((1, 'a'), 2), @([(1, 'a')], 1)", "a\t[1]"],
    { takes: ["any", "any", "any?"], traits: OWN_NULLS, bind: bindTupleElement },
  ),
  scalar("tupleConcat", "Tuples joined into one.", ["(1, 2), tuple('a')", "(1,2,'a')"], {
    takes: ["tuple", "tuple*"],
    expand: ({ compose }, ...tuples) => compose.call("tuple", ...tuples.flatMap((tuple) => compose.fields(tuple))),
  }),
  scalar("tupleNames", "The names of a tuple's elements, or their numbers.", ["(5, 6)", "['1','2']"], {
    takes: ["tuple"],
    bind: ({ args }) => ({ type: types.Array(types.String), constant: namesOf(args[0].type as TupleType) }),
  }),
  scalar(
    "tupleToNameValuePairs",
    "A tuple's elements as pairs of a name and a value.",
    ["(5, 6)", "[('1',5),('2',6)]"],
    {
      takes: ["tuple"],
      expand: ({ compose }, tuple) => {
        const names = namesOf(tuple.type as TupleType);
        const pairs = compose.fields(tuple).map((field, i) => compose.call("tuple", compose.literal(names[i]), field));
        return compose.call("array", ...pairs);
      },
    },
  ),
  scalar(
    "flattenTuple",
    "A named tuple with the fields of those inside it brought to the top.",
    ["CAST(tuple(tuple(1, 2)), 'Tuple(a Tuple(b UInt8, c UInt8))')", "(1,2)"],
    { takes: ["tuple"], expand: (site, tuple) => namedTuple(site, leavesOf(site, tuple, [])) },
  ),
  scalar("tupleHammingDistance", "At how many positions two tuples differ.", ["(1, 2), (1, 3)", "1"], {
    takes: ["tuple", "tuple"],
    expand: (site) =>
      alignedFields(site, site.args)
        .map((pair) => site.compose.call("toUInt8", site.compose.call("notEquals", ...pair)))
        .reduce((a, b) => site.compose.call("plus", a, b), site.compose.literal(0)),
  }),
  scalar("tupleNegate", "`negate` of each field of a tuple.", ["(1, -2)", "(-1,2)"], {
    takes: ["tuple"],
    expand: (site) => fieldwise(site, "negate"),
  }),
  ...OPERATIONS.flatMap(arithmeticFamily),
];

/** A short way to define a function whose parameters are of the usual kinds. */
import { type DataType, type IntegerBits, intType, nullable, sameBareType, types } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction, ScalarTraits } from "../definition.js";
import { type Expected, example, expectAt, isStandard, named, wrongArgument } from "./arguments.js";

/** What each kind of parameter accepts, and the type that it is cast to. */
const KINDS = {
  any: [],
  string: ["a string"],
  number: ["a number"],
  integer: ["an integer"],
  /** An integer that TypeScript sees as a `number`. */
  count: ["an integer", types.Int32],
  float: ["a number", types.Float64],
  int64: ["an integer", types.Int64],
  uint64: ["an integer", types.UInt64],
  moment: ["a date or a timestamp"],
  array: ["an array"],
  floats: ["an array of numbers", types.Array(types.Float64)],
  strings: ["an array of strings", types.Array(types.String)],
  map: ["a map"],
  tuple: ["a tuple"],
} as const satisfies Record<string, readonly [Expected?, DataType?]>;

type Kind = keyof typeof KINDS;
/** With `?` it may be left out, and with `*` it stands for any number of arguments. */
export type Parameter = `${Kind}${"" | "?" | "*"}`;

/** The arguments of the example, or a whole expression with `@` for the function's name; then its result as TSV. */
export type Sample = readonly [sql: string, result: string];

type Direct = Omit<ScalarBinding, "type"> & Readonly<{ gives: DataType | ((site: CallSite) => DataType) }>;

export type Body = Readonly<{
  takes: readonly Parameter[];
  traits?: ScalarTraits;
  /** It handles NULL itself, but has nothing to work on where an array or a map is the literal NULL. */
  needsLists?: boolean;
}> &
  Pick<ScalarFunction, "lambda"> &
  (Direct | Pick<ScalarFunction, "bind"> | Readonly<{ expand(site: CallSite, ...args: Argument[]): Argument }>);

/** The binding of a call that is the same as a composed expression. */
export const sameAs = (equivalent: Argument): ScalarBinding => ({ type: equivalent.type, equivalent });

/** The binding of a call whose implementation takes other operands than those that were written. */
export const over = (site: CallSite, operands: readonly Argument[], binding: ScalarBinding, traits?: ScalarTraits) =>
  sameAs(site.compose.apply(`${site.name}.step`, operands, binding, traits));

/** Binds a call as if it had been written with other arguments. */
export const withArguments = (site: CallSite, args: readonly Argument[], bind: ScalarFunction["bind"]): ScalarBinding =>
  over(site, args, bind({ ...site, args }));

/** NULL where `subject` is, and else `value`. */
export const nullAlongWith = ({ compose }: CallSite, subject: Argument, value: Argument): Argument =>
  subject.type.nullable
    ? compose.call("if", compose.call("isNull", subject), compose.constant(types.Null, null), value)
    : value;

/** Checks the arguments, and gives the casts that they still need. */
function castsFor(site: CallSite, takes: readonly Parameter[]): (DataType | undefined)[] {
  return site.args.map(({ type }, i) => {
    const kind = takes[Math.min(i, takes.length - 1)].replace(/[?*]$/, "") as Kind;
    const [expected, target]: readonly [Expected?, DataType?] = KINDS[kind];
    if (expected && type.kind !== "Nothing") expectAt(site, i, expected);
    if (site.args[i].isLambda) return expected && wrongArgument(site, i, expected);
    return target && !sameBareType(type, target) ? target : undefined;
  });
}

export function scalar(names: string, summary: string, [sql, result]: Sample, body: Body): ScalarFunction {
  const { name, aliases } = named(names);
  const { takes, traits, lambda } = body;
  const least = takes.filter((parameter) => !/[?*]$/.test(parameter)).length;
  const bind = (site: CallSite): ScalarBinding => {
    const argumentTypes = castsFor(site, takes);
    if (argumentTypes.some(Boolean)) return { type: types.Nothing, argumentTypes };
    const isMissingList = ({ type }: Argument, i: number): boolean =>
      type.kind === "Nothing" && /^(array|map)/.test(takes[Math.min(i, takes.length - 1)]);
    if (body.needsLists && site.args.some(isMissingList))
      return sameAs(site.compose.constant(nullable(types.Nothing), null));
    if ("bind" in body) return body.bind(site);
    if ("expand" in body) return sameAs(body.expand(site, ...site.args));
    const type = typeof body.gives === "function" ? body.gives(site) : body.gives;
    return { canFail: body.evaluate !== undefined, ...body, type };
  };
  return {
    name,
    aliases,
    summary,
    examples: example(sql.includes("@(") ? sql.replaceAll("@(", `${name}(`) : `${name}(${sql})`, result),
    arity: [least, takes.at(-1)?.endsWith("*") ? Infinity : takes.length],
    traits,
    lambda,
    bind,
  };
}

/** For functions that say themselves what a NULL argument does. */
export const OWN_NULLS: ScalarTraits = { nulls: "custom" };

/** The type to read an argument as, for those that a function takes only through a cast. */
type Reading = (type: DataType, site: CallSite) => DataType | undefined;

const enumsAsNames: Reading = ({ kind }) => (kind === "Enum" ? types.String : undefined);

/** As in ClickHouse, where dates, enums and addresses are also the numbers that hold them. */
export const asStoredNumbers: Reading = (type, site) => {
  const layout = layoutOf(type);
  const isCounted = ["Date", "Date32", "DateTime", "Enum", "IPv4", "IPv6"].includes(type.kind) && !isStandard(site);
  return isCounted && layout.kind === "integer" ? intType((8 * layout.width) as IntegerBits, layout.signed) : undefined;
};

export const reading = (read: Reading, definition: ScalarFunction): ScalarFunction => ({
  ...definition,
  bind: (site) => {
    const argumentTypes = site.args.map(({ type, isLambda }) => (isLambda ? undefined : read(type, site)));
    return argumentTypes.some(Boolean) ? { type: types.Nothing, argumentTypes } : definition.bind(site);
  },
});

/** A family of functions of strings, which also take the names of enums. */
export const ofText = (family: () => ScalarFunction[]) => () => family().map((each) => reading(enumsAsNames, each));

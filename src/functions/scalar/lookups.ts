/** Choosing a value by another, and what is known of a value's type. */
import { errorCodes } from "../../common/error-codes.js";
import { fail } from "../../common/errors.js";
import { commonType, findCommonType } from "../../types/common-type.js";
import { bare, type DataType, types } from "../../types/data-type.js";
import { typeFromText } from "../../types/from-syntax.js";
import { defaultValue, type Value } from "../../types/value.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { constantText, elementOf, truthType, wrongArgument } from "./arguments.js";
import { OWN_NULLS, scalar } from "./define.js";

function transformed(site: CallSite, value: Argument, from: Argument, to: Argument, otherwise = value): Argument {
  const { compose } = site;
  const sizes = [from, to].map(({ constant }) => (constant as Value[] | undefined)?.length);
  if (sizes.includes(undefined)) fail("ILLEGAL_COLUMN", `The arrays of ${site.name} must be constant`);
  if (sizes[0] !== sizes[1]) fail("BAD_ARGUMENTS", `The arrays of ${site.name} must have the same length`);
  const isReadable = findCommonType([value.type, elementOf(from)], site.conventions) !== undefined;
  const keys = isReadable
    ? from
    : compose.cast(from, types.Array({ ...bare(value.type), nullable: elementOf(from).nullable }));
  const position = compose.call("indexOf", keys, value);
  const found = compose.call("arrayElement", to, position);
  return compose.call("if", position, elementOf(to).nullable ? found : compose.call("assumeNotNull", found), otherwise);
}

function firstNonDefault({ compose, conventions }: CallSite, ...values: Argument[]): Argument {
  const isSet = (value: Argument): Argument =>
    value.type.kind === "Nothing"
      ? compose.literal(0)
      : compose.call("notEquals", value, compose.constant(bare(value.type), defaultValue(bare(value.type))));
  const type = commonType(
    values.map((value) => value.type),
    conventions,
  );
  return compose.call(
    "multiIf",
    ...values.flatMap((value) => [isSet(value), value]),
    compose.constant(type, defaultValue(type)),
  );
}

const defaultOf = (type: DataType): ScalarBinding => ({ type, constant: defaultValue(type) });

export const lookupFunctions = (): ScalarFunction[] => [
  scalar(
    "transform",
    "The element of one array at the place of `x` in another; else a default, or `x`.",
    ["2, [1, 2], ['a', 'b'], '?'", "b"],
    {
      takes: ["any", "array", "array", "any?"],
      traits: OWN_NULLS,
      expand: transformed,
    },
  ),
  scalar("firstNonDefault", "The first argument that is not NULL, zero or empty.", ["'', NULL, 'a'", "a"], {
    takes: ["any", "any*"],
    traits: OWN_NULLS,
    expand: firstNonDefault,
  }),
  scalar("nvl2", "The second argument if the first is not NULL, and else the third.", ["NULL, 1, 2", "2"], {
    takes: ["any", "any", "any"],
    traits: OWN_NULLS,
    expand: ({ compose }, value, ...choices) => compose.call("if", compose.call("isNotNull", value), ...choices),
  }),
  ...[
    ["num_nulls", "isNull", "", "1"],
    ["num_nonnulls", "isNotNull", "not ", "2"],
  ].map(([name, test, not, result]) =>
    scalar(name, `How many of the arguments are ${not}NULL.`, ["1, NULL, 'a'", result], {
      takes: ["any", "any*"],
      traits: OWN_NULLS,
      expand: ({ compose }, ...values) =>
        values.reduce((sum, value) => compose.call("plus", sum, compose.call(test, value)), compose.literal(0)),
    }),
  ),
  scalar(
    "defaultValueOfArgumentType",
    "The zero, empty value or NULL of the argument's type.",
    ["today()", "1970-01-01"],
    {
      takes: ["any"],
      traits: OWN_NULLS,
      bind: ({ args }) => defaultOf(args[0].type),
    },
  ),
  scalar("defaultValueOfTypeName", "The zero, empty value or NULL of a named type.", ["'Array(UInt8)'", "[]"], {
    takes: ["string"],
    bind: (site) => defaultOf(typeFromText(constantText(site, 0) ?? "", site.conventions.semantics)),
  }),
  scalar("getSizeOfEnumType", "How many members an enum has.", ["CAST('a' AS Enum('a' = 1, 'b' = 2))", "2"], {
    takes: ["any"],
    bind: (site) => {
      const { type } = site.args[0];
      return type.kind === "Enum"
        ? { type: type.bits === 8 ? types.UInt8 : types.UInt16, constant: type.members.length }
        : wrongArgument(site, 0, "an enum");
    },
  }),
  scalar("indexHint", "True, whatever the conditions in it are.", ["1 = 2", "true"], {
    takes: ["any*"],
    traits: OWN_NULLS,
    gives: truthType,
    constant: 1,
  }),
  scalar("errorCodeToName", "The name of an error's number.", ["47", "UNKNOWN_IDENTIFIER"], {
    takes: ["count"],
    gives: types.String,
    evaluate: (code: number) => Object.entries(errorCodes).find(([, own]) => own === code)?.[0] ?? "",
  }),
];

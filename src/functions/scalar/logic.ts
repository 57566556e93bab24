/** Logic, conditionals and tests for NULL. The expression compiler emits the control flow of those with `control`. */
import { fail } from "../../common/errors.js";
import { Integer } from "../../kernels/integer.js";
import { selectScalar, zeroScalar } from "../../kernels/sql-value.js";
import { isNumeric } from "../../types/common-type.js";
import { type DataType, isNested, nullable, types, withNullable } from "../../types/data-type.js";
import { defaultValue, type Value } from "../../types/value.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { example, expect, isStandard, named, truthType, wrongArgument } from "./arguments.js";
import { unifiedType } from "./constants.js";

function expectCondition(site: CallSite, index: number): void {
  const { type } = site.args[index];
  if (!isNumeric(type) && type.kind !== "Nothing") wrongArgument(site, index, "a condition");
}

const logicType = (site: CallSite): DataType =>
  isStandard(site) || site.args.some(({ type }) => type.kind === "Bool") ? types.Bool : types.UInt8;

function bindConnective(site: CallSite): ScalarBinding {
  for (const index of site.args.keys()) expectCondition(site, index);
  const isNullable = site.args.some(({ type }) => type.nullable);
  return { type: withNullable(logicType(site), isNullable) };
}

function bindBranches(site: CallSite): ScalarBinding {
  const { args, name } = site;
  if (args.length % 2 === 0) {
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Function ${name} takes pairs of a condition and a value, then a value`);
  }
  const isValue = (index: number): boolean => index % 2 === 1 || index === args.length - 1;
  for (const index of args.keys()) if (!isValue(index)) expectCondition(site, index);
  const values = args.filter((_, i) => isValue(i));
  const type = unifiedType(site, values);
  return { type, argumentTypes: args.map((_, i) => (isValue(i) ? type : undefined)) };
}

function bindCoalesce(site: CallSite): ScalarBinding {
  if (site.args.length === 0) return { type: types.Null, constant: null };
  const isNullable = site.args.every(({ type }) => type.nullable);
  const type = withNullable(unifiedType(site, site.args), isNullable);
  return { type, argumentTypes: site.args.map(() => type) };
}

function bindNullTest(site: CallSite, wanted: 0 | 1): ScalarBinding {
  return { type: truthType(site), emit: (_, [x]) => Integer.ofFlag(wanted ? x.isNull : x.isNull.not()) };
}

function bindAssumeNotNull({ args: [{ type: given }] }: CallSite): ScalarBinding {
  const type = withNullable(given, false);
  if (!given.nullable) return relabel(type);
  if (isNested(type)) return { type, evaluate: (value: Value) => value ?? defaultValue(type) };
  return { type, emit: ({ fn }, [x]) => selectScalar(x.isNull, zeroScalar(fn, type), x.scalar) };
}

/** The argument as it is, under a type that differs only in its wrappers. */
export function relabel(type: DataType): ScalarBinding {
  return { type, monotonic: "increasing", emit: (_, [x]) => x.as(type) };
}

const custom = { nulls: "custom" } as const;

export const logicFunctions = (): ScalarFunction[] => [
  {
    name: "and",
    summary: "`a AND b`: false if any is false, else NULL if any is NULL.",
    examples: example("true AND NULL, false AND NULL", "\\N\tfalse"),
    arity: [2, Infinity],
    traits: { control: "and" },
    bind: bindConnective,
  },
  {
    name: "or",
    summary: "`a OR b`: true if any is true, else NULL if any is NULL.",
    examples: example("true OR NULL, false OR NULL", "true\t\\N"),
    arity: [2, Infinity],
    traits: { control: "or" },
    bind: bindConnective,
  },
  {
    name: "not",
    summary: "`NOT x`. A number counts as true unless it is zero.",
    examples: example("NOT 5", "false"),
    arity: 1,
    bind: (site) => {
      expectCondition(site, 0);
      return { type: logicType(site), emit: (_, [x]) => Integer.ofFlag(x.isTrue().not()) };
    },
  },
  {
    name: "xor",
    summary: "Whether an odd number of the arguments are true.",
    examples: example("xor(true, true, true)", "true"),
    arity: [2, Infinity],
    bind: (site) => {
      expect(site, "a number");
      return {
        type: logicType(site),
        emit: (_, args) => Integer.ofFlag(args.map((arg) => arg.isTrue()).reduce((a, b) => a.xor(b))),
      };
    },
  },
  {
    ...named("if iif"),
    summary: "`then` where the condition is true, and `otherwise` where it is false or NULL.",
    examples: example("if(1 > 2, 'yes', 'no')", "no"),
    arity: 3,
    traits: { control: "branches" },
    bind: bindBranches,
  },
  {
    ...named("multiIf caseWithoutExpression"),
    summary: "`CASE WHEN ... THEN ... ELSE ... END`: the value after the first true condition, or else the last.",
    examples: example("multiIf(false, 1, NULL, 2, true, 3, 4)", "3"),
    arity: [3, Infinity],
    traits: { control: "branches" },
    bind: bindBranches,
  },
  {
    ...named("coalesce ifNull nvl"),
    summary: "The first argument that is not NULL.",
    examples: example("coalesce(NULL, 2, 3)", "2"),
    arity: [0, Infinity],
    traits: { control: "coalesce" },
    bind: bindCoalesce,
  },
  {
    name: "isNull",
    summary: "`x IS NULL`.",
    examples: example("NULL IS NULL, 0 IS NULL", "true\tfalse"),
    arity: 1,
    traits: custom,
    bind: (site) => bindNullTest(site, 1),
  },
  {
    name: "isNotNull",
    summary: "`x IS NOT NULL`.",
    examples: example("'' IS NOT NULL", "true"),
    arity: 1,
    traits: custom,
    bind: (site) => bindNullTest(site, 0),
  },
  {
    name: "isZeroOrNull",
    summary: "Whether a number is zero or NULL.",
    examples: example("isZeroOrNull(0), isZeroOrNull(NULL), isZeroOrNull(3)", "true\ttrue\tfalse"),
    arity: 1,
    traits: custom,
    bind: (site) => {
      expectCondition(site, 0);
      return { type: truthType(site), emit: (_, [x]) => Integer.ofFlag(x.isTrue().not()) };
    },
  },
  {
    name: "assumeNotNull",
    summary: "The value under a type without NULL. A NULL becomes the type's default.",
    examples: example("assumeNotNull(nullIf(7, 7))", "0"),
    arity: 1,
    traits: custom,
    bind: bindAssumeNotNull,
  },
  {
    name: "toNullable",
    summary: "The value under a type that allows NULL.",
    examples: example("toTypeName(toNullable(1))", "Nullable(UInt8)"),
    arity: 1,
    traits: custom,
    bind: ({ args }) => relabel(nullable(args[0].type)),
  },
];

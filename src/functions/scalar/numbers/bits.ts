/** Integers as strings of bits, in two's complement. */
import { Integer } from "../../../kernels/integer.js";
import type { I64 } from "../../../kernels/numbers.js";
import { rangeOf } from "../../../types/common-type.js";
import { type DataType, type IntegerBits, intType, types } from "../../../types/data-type.js";
import { type Range, rangeOfBits } from "../../../types/layout.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { example, expect, isStandard, named } from "../arguments.js";
import { alsoOnBytes } from "../bytes/bit-strings.js";
import { asStoredNumbers, reading } from "../define.js";
import { between, bitsOf, fit, isSigned, wrapInto } from "./numeric.js";

export function widestType(site: CallSite): DataType {
  expect(site, "an integer");
  const given = site.args.map(({ type }) => type);
  const signed = given.some(isSigned);
  const bitsFor = (type: DataType): number =>
    isStandard(site) && signed && !isSigned(type) && bitsOf(type) < 64 ? 2 * bitsOf(type) : bitsOf(type);
  return intType(Math.max(...given.map(bitsFor)) as IntegerBits, signed);
}

const limbsIn = (type: DataType): number => Math.ceil(bitsOf(type) / 64);

function fromLimbs(limbs: readonly I64[], type: DataType): Integer {
  return wrapInto(Integer.of(limbs, rangeOfBits(64 * limbs.length, isSigned(type))), type);
}

/** Bounds on the result, where the operands' give any. */
function boundsAfter(operation: "and" | "or" | "xor", operands: readonly Range[]): Range | undefined {
  const limits = operands.filter(({ min }) => min >= 0n).map(({ max }) => max);
  if (operation === "and")
    return limits.length ? { min: 0n, max: limits.reduce((a, b) => (a < b ? a : b)) } : undefined;
  return limits.length === 2 ? rangeOfBits((limits[0] | limits[1]).toString(2).length, false) : undefined;
}

function bindBitwise(site: CallSite, operation: "and" | "or" | "xor"): ScalarBinding {
  const type = widestType(site);
  return {
    type,
    emit: (_, [{ integer: a }, { integer: b }]) => {
      const others = b.extend(limbsIn(type));
      const limbs = a.extend(limbsIn(type)).map((limb, i) => limb[operation](others[i]));
      const bounds = boundsAfter(operation, [a.range, b.range]);
      return bounds ? wrapInto(Integer.of(limbs, bounds), type) : fromLimbs(limbs, type);
    },
  };
}

/** For a count from 0 to 127. */
function shiftLimbs(value: Integer, count: I64, size: number, direction: "left" | "right"): I64[] {
  const [low, high, fill] = value.extend(3);
  const isSignedValue = value.range.min < 0n;
  const down = (limb: I64): I64 => (isSignedValue ? limb.shr(count) : limb.shrU(count));
  if (size === 1)
    return [
      count
        .ltU(64)
        .select(direction === "left" ? low.shl(count) : down(low), direction === "left" ? low.fn.i64(0) : high),
    ];
  const isNear = count.ltU(64);
  // Two shifts, since one by 64 would be taken as none.
  const back = count.xor(63);
  return direction === "left"
    ? [
        isNear.select(low.shl(count), low.fn.i64(0)),
        isNear.select(high.shl(count).or(low.shrU(1).shrU(back)), low.shl(count)),
      ]
    : [isNear.select(low.shrU(count).or(high.shl(1).shl(back)), down(high)), isNear.select(down(high), fill)];
}

function bindShift(site: CallSite, direction: "left" | "right"): ScalarBinding {
  const narrow = widestType(site);
  // A literal has the narrowest type, in which `1 << 10` would lose its bit.
  const isChecked = isStandard(site) && direction === "left";
  const type = isChecked && bitsOf(narrow) < 64 ? types.Int64 : narrow;
  return {
    type,
    canFail: isChecked || isSigned(site.args[1].type),
    emit: (scope, [{ integer: value }, { integer: given }]) => {
      scope.failIf(given.isNegative(), "ARGUMENT_OUT_OF_BOUND", "The count of a shift cannot be negative");
      const size = Math.max(limbsIn(type), value.limbs.length);
      const count = given.max(0).min(127).toI64();
      if (isChecked) {
        const factor = Integer.of(shiftLimbs(Integer.constant(scope.fn, 1), count, 2, "left"), rangeOfBits(128, false));
        return fit(scope, site, value.mul(factor).mul(Integer.ofFlag(given.gt(127)).mul(2).add(1)), type);
      }
      const shifted = fromLimbs(shiftLimbs(value, count, size, direction), type);
      const beyond = direction === "left" ? Integer.constant(scope.fn, 0) : Integer.ofFlag(value.isNegative()).neg();
      return Integer.select(given.gt(127), beyond, shifted).assume(rangeOf(type));
    },
  };
}

const bitwise = (name: string, operation: "and" | "or" | "xor", summary: string, result: string): ScalarFunction => ({
  name,
  summary,
  examples: example(`${name}(12, 10)`, result),
  arity: 2,
  bind: (site) => bindBitwise(site, operation),
});

export const bitFunctions = (): ScalarFunction[] =>
  onIntegers().map((each) => reading(asStoredNumbers, alsoOnBytes(each)));

const onIntegers = (): ScalarFunction[] => [
  bitwise("bitAnd", "and", "`a & b`: the bits that are set in both.", "8"),
  bitwise("bitOr", "or", "`a | b`: the bits that are set in either.", "14"),
  bitwise("bitXor", "xor", "The bits that are set in just one.", "6"),
  {
    name: "bitNot",
    summary: "Every bit of the argument's type inverted.",
    examples: example("bitNot(1), bitNot(-1)", "-2\t0"),
    arity: 1,
    bind: (site) => {
      const type = widestType(site);
      return { type, emit: (_, [{ integer }]) => wrapInto(integer.neg().sub(1), type) };
    },
  },
  {
    name: "bitShiftLeft",
    summary: "`a << n`.",
    examples: example("bitShiftLeft(3, 10)", "3072"),
    arity: 2,
    bind: (site) => bindShift(site, "left"),
  },
  {
    name: "bitShiftRight",
    summary: "`a >> n`. A negative number stays negative.",
    examples: example("bitShiftRight(100, 2), bitShiftRight(-5, 1)", "25\t-3"),
    arity: 2,
    bind: (site) => bindShift(site, "right"),
  },
  {
    ...named("bitCount bit_count"),
    summary: "How many bits of the argument's type are set.",
    examples: example("bitCount(7), bitCount(-1)", "3\t8"),
    arity: 1,
    bind: (site) => {
      const type = widestType(site);
      return {
        type: types.UInt8,
        emit: (_, [{ integer }]) => {
          const counts = integer.wrap(bitsOf(type), false).limbs.map((limb) => limb.countOnes());
          return Integer.of(
            counts.reduce((a, b) => a.add(b)),
            between(0, bitsOf(type)),
          );
        },
      };
    },
  },
];

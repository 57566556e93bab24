/** `x IN (constants)`. */
import { type Address, arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { vectorOf } from "../../columns/values.js";
import { fail } from "../../common/errors.js";
import { encodeText } from "../../common/utf8.js";
import { Integer } from "../../kernels/integer.js";
import { runKernel } from "../../kernels/kernel.js";
import { allocateZeroed } from "../../kernels/memory.js";
import type { I32 } from "../../kernels/numbers.js";
import { loadScalar, type Scalar, SqlValue } from "../../kernels/sql-value.js";
import { mixBits, Text } from "../../kernels/text.js";
import { equalsBytes } from "../../kernels/text-search.js";
import { findCommonType, isNumeric, isTemporal, numberTypeOf } from "../../types/common-type.js";
import { bare, type DataType, isNested, sameBareType, types, withNullable } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { type Value, valueKey } from "../../types/value.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../definition.js";
import { example, expectAt, isStandard, truthType } from "./arguments.js";
import { areSameFamily, cannotCompare, emitEquals } from "./comparison.js";
import { exactValue, typeForTexts } from "./constants.js";

/** A list of up to this many values becomes comparisons, and a longer one a hash table. */
const MOST_COMPARED = 8;
const SLOTS_PER_VALUE = 4;

/** A table is these words, then slots that hold 0 or the address of a value. */
const [MASK, SLOTS] = [0, 4];

function hashOf(type: DataType, scalar: Scalar): I32 {
  if (scalar instanceof Text) return scalar.hash().toI32();
  if (scalar instanceof Integer) {
    const limbs = scalar.extend(layoutOf(type).width > 8 ? 2 : 1);
    return mixBits(limbs.reduce((a, b) => a.xor(b.rotl(32)))).toI32();
  }
  // Adding zero makes the two zeros one.
  return mixBits(scalar.isNaN().select(scalar.fn.f64(0), scalar.add(0)).bits()).toI32();
}

/** Visits the slots in which a value may lie, until `visit` jumps out. */
function probe(
  table: I32,
  type: DataType,
  value: Scalar,
  visit: (slot: I32, stopIf: (done: I32) => void) => void,
): void {
  const { fn } = table;
  const mask = table.load("i32", MASK);
  const index = fn.variable(hashOf(type, value));
  fn.loop((exit) => {
    visit(table.add(SLOTS).add(index.get().and(mask).shl(2)), exit.jumpIf);
    index.set(index.get().add(1));
  });
}

function buildTable(type: DataType, values: readonly Value[], region: Region): Address {
  const slots = 2 ** Math.ceil(Math.log2(SLOTS_PER_VALUE * values.length + 256));
  const table = allocateZeroed(region, SLOTS + 4 * slots);
  arena.u32[(table + MASK) >>> 2] = slots - 1;
  const vector = vectorOf(type, values, region);
  runKernel({
    key: "in-table",
    vectors: [vector],
    args: { table, rows: values.length },
    emit: (fn, args, [input]) =>
      fn.forEachRow(args.rows, (row) =>
        probe(args.table, type, input.read(row).scalar, (slot, stopIf) => {
          const isFree = slot.load("i32").isZero();
          fn.when(isFree, () => slot.store("i32", input.data.add(row.mul(input.width))));
          stopIf(isFree);
        }),
      ),
  });
  return table;
}

function emitLookup(site: CallSite, { fn, prepared }: EmitScope, value: SqlValue): I32 {
  const { type } = value;
  const found = fn.variable(fn.i32(0));
  probe(prepared, type, value.scalar, (slot, stopIf) => {
    const entry = slot.load("i32");
    stopIf(entry.isZero());
    found.set(emitEquals(site, value, new SqlValue(type, loadScalar(type, entry), fn.i32(0))));
    stopIf(found.get());
  });
  return found.get();
}

function emitComparisons(site: CallSite, { fn }: EmitScope, value: SqlValue, list: readonly Value[]): I32 {
  const { type } = value;
  const equals = (item: Value): I32 => {
    if (typeof item === "string") return equalsBytes(value.text, encodeText(item));
    const scalar = type.kind === "Float" ? fn.f64(item as number) : Integer.constant(fn, item as number | bigint);
    return emitEquals(site, value, new SqlValue(type, scalar, fn.i32(0)));
  };
  return list.map(equals).reduce((a, b) => a.or(b), fn.i32(0));
}

/** The type to read the list as: that of the value looked for, where that loses nothing. */
function listType(site: CallSite, subject: DataType, element: DataType, list: readonly Value[]): DataType {
  if (subject.kind === "Nothing" || sameBareType(subject, element)) return element;
  if (element.kind === "Nothing") return subject;
  if (isNested(subject)) return findCommonType([subject, element], site.conventions) ?? cannotCompare(subject, element);
  if (element.kind === "String") return typeForTexts(site, list, subject);
  if (subject.kind !== "Int" && numberTypeOf(subject).kind === "Int" && element.kind === "Int") return element;
  const isCounted = isTemporal(subject) && isNumeric(element) && !isStandard(site);
  if (!areSameFamily(subject, element) && !isCounted) cannotCompare(subject, element);
  const isExact = !isCounted && list.every((item) => exactValue(site, item, element, subject) !== undefined);
  return isExact && subject.kind !== "Bool" ? subject : element;
}

function bindMembership(site: CallSite, negated: boolean): ScalarBinding {
  expectAt(site, 1, "an array");
  const [{ type: subject, constant: sought }, { type: arrayType, constant }] = site.args;
  if (constant === undefined) fail("ILLEGAL_COLUMN", `The list of ${site.name} must be constant`);
  const element = arrayType.kind === "Array" ? arrayType.element : types.Nothing;
  const list = (constant ?? []) as readonly Value[];
  const isThreeValued = isStandard(site);
  const type = withNullable(truthType(site), subject.nullable || (isThreeValued && element.nullable));
  if (subject.kind === "String" && sought !== undefined && element.kind !== "String" && element.kind !== "Nothing") {
    return { type, argumentTypes: [typeForTexts(site, [sought], element)] };
  }
  const wanted = listType(site, subject, element, list);
  const argumentTypes = [
    isNested(subject) ? wanted : undefined,
    types.Array(withNullable(bare(wanted), element.nullable)),
  ];
  const hasNull = list.includes(null);

  if (isNested(subject)) {
    const keys = new Set(list.map(valueKey));
    const evaluate = (value: Value): Value => {
      const found = value !== null && keys.has(valueKey(value));
      return value === null || (!found && isThreeValued && hasNull) ? null : Number(found !== negated);
    };
    return { type, argumentTypes, evaluate };
  }
  // What the subject's type cannot hold never matches.
  const members = (): Value[] => {
    const known = subject.kind === "Nothing" ? [] : list.filter((item) => item !== null);
    const converted = known.map((item) => exactValue(site, item, element, subject));
    return [...new Set(converted)].filter((item) => item !== undefined);
  };
  const isShort = list.length <= MOST_COMPARED;
  return {
    type,
    argumentTypes,
    costly: !isShort,
    // A long list is in the table, but whether it holds NULL is in the code.
    bakedArguments: isShort || element.nullable ? [1] : undefined,
    prepare: isShort ? undefined : (region) => buildTable(bare(subject), members(), region),
    emit: (scope, [value]) => {
      const matches = isShort ? emitComparisons(site, scope, value, members()) : emitLookup(site, scope, value);
      const found = matches.and(value.isNull.not());
      if (!isThreeValued) return new SqlValue(type, Integer.ofFlag(negated ? found.not() : found), value.isNull);
      const isUnknown = hasNull ? found.not() : list.length > 0 ? value.isNull : scope.fn.i32(0);
      return new SqlValue(type, Integer.ofFlag(negated ? found.not() : found), isUnknown);
    },
  };
}

export const membershipFunctions = (): ScalarFunction[] => [
  {
    name: "in",
    summary: "`x IN (...)`: whether the list holds the value. If it does not but holds NULL, that is unknown.",
    examples: example("2 IN (1, 2), 3 IN (1, 2), 3 IN (1, NULL)", "true\tfalse\t\\N"),
    arity: 2,
    traits: { nulls: "custom" },
    bind: (site) => bindMembership(site, false),
  },
  {
    name: "notIn",
    summary: "`x NOT IN (...)`: the opposite of `in`.",
    examples: example("'c' NOT IN ('a', 'b'), 3 NOT IN (1, NULL)", "true\t\\N"),
    arity: 2,
    traits: { nulls: "custom" },
    bind: (site) => bindMembership(site, true),
  },
];

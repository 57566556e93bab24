/** Making arrays, and joining them. */
import { NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { changeVector, makeVector, mayHoldNull, SELECTION_WIDTH, type Vector } from "../../../columns/vector.js";
import { ColumnBuilder } from "../../../kernels/column-builder.js";
import { Integer } from "../../../kernels/integer.js";
import { runKernel } from "../../../kernels/kernel.js";
import { checkedCount, forEachElement, ListPicker, ListWriter } from "../../../kernels/lists.js";
import { integerVariable } from "../../../kernels/outcome.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { rangeOf } from "../../../types/common-type.js";
import { bare, type DataType, types } from "../../../types/data-type.js";
import { rangeUnion } from "../../../types/layout.js";
import { defaultValue } from "../../../types/value.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { elementOf, isStandard } from "../arguments.js";
import { unifiedType } from "../constants.js";
import { asStoredNumbers, nullAlongWith, OWN_NULLS, reading, scalar } from "../define.js";
import { asLength } from "../strings/text.js";
import { spread } from "./spread.js";

function interleave(type: DataType, items: readonly Vector[], rows: number, region: Region): Vector {
  const elements = new ColumnBuilder(elementOf({ type }), region);
  elements.reserve(rows * items.length);
  for (const item of items) elements.append(item, rows);
  const [lists, selection] = [region.allocateRows(rows, 8), region.allocateRows(rows * items.length, SELECTION_WIDTH)];
  runKernel({
    key: "interleave",
    args: { rows, size: items.length, lists, selection },
    emit: (fn, args) =>
      fn.forEachRow(args.rows, (row) => {
        const first = row.mul(args.size);
        args.lists.pointer("i64").set(row, new Text(first, args.size).pack());
        fn.forEachRow(args.size, (i) => args.selection.pointer("i32").set(first.add(i), i.mul(args.rows).add(row)));
      }),
  });
  return makeVector(type, lists, { children: [changeVector(elements.vector(), { selection })] });
}

function bindArray(site: CallSite): ScalarBinding {
  const isLowCardinality = site.args.length > 0 && site.args.every(({ type }) => type.lowCardinality);
  const element = { ...unifiedType(site, site.args), lowCardinality: isLowCardinality };
  const type = types.Array(element);
  const values = site.args.map(({ constant }) => constant);
  return {
    type,
    argumentTypes: site.args.map(() => element),
    constant: values.every((value) => value !== undefined) ? values : undefined,
    execute: (items, rows, region) => interleave(type, items, rows, region),
  };
}

function concatenate(type: DataType, vectors: readonly Vector[], rows: number, region: Region): Vector {
  const elements = new ColumnBuilder(elementOf({ type }), region);
  const parts = vectors.map((vector) => spread([vector], rows, region));
  elements.reserve(parts.reduce((total, { count }) => total + count, 0));
  const offsets = parts.map((part) => {
    elements.append(part.elements[0], part.count);
    return elements.rows - part.count;
  });
  const [lists, selection] = [region.allocateRows(rows, 8), region.allocateRows(elements.rows, SELECTION_WIDTH)];
  const nulls = type.nullable && vectors.every(mayHoldNull) ? region.allocateRows(rows, 1) : NONE;
  runKernel({
    key: `concatenate-lists ${nulls !== NONE}`,
    args: {
      rows,
      lists,
      nulls,
      selection,
      offsets,
      parts: parts.map((p) => p.lists),
      flags: parts.map((p) => p.nulls),
    },
    emit(fn, args) {
      const next = fn.variable(fn.i32(0));
      fn.forEachRow(args.rows, (row) => {
        const first = next.get();
        args.parts.forEach((part, p) => {
          const [list, at] = [Text.unpack(part.pointer("i64").get(row)), next.get()];
          const from = list.address.add(args.offsets[p]);
          fn.forEachRow(list.length, (i) => args.selection.pointer("i32").set(at.add(i), from.add(i)));
          next.set(at.add(list.length));
        });
        args.lists.pointer("i64").set(row, new Text(first, next.get().sub(first)).pack());
        if (!nulls) return;
        const flags = args.flags.map((flag) => flag.add(row).load("u8"));
        args.nulls.add(row).store(
          "u8",
          flags.reduce((a, b) => a.and(b)),
        );
      });
    },
  });
  return makeVector(type, lists, { nulls, children: [changeVector(elements.vector(), { selection })] });
}

/** As in PostgreSQL, a NULL adds nothing, and the result is NULL only if all are. */
export function bindListConcat(site: CallSite): ScalarBinding {
  const common = unifiedType(site, site.args);
  if (common.kind === "Nothing") return { type: common, constant: null };
  const type = { ...common, nullable: site.args.every((arg) => arg.type.nullable) };
  return {
    type,
    argumentTypes: site.args.map(() => common),
    execute: (vectors, rows, region) => concatenate(type, vectors, rows, region),
  };
}

/** `count` values from `first` on, all of which the type must hold. */
export function progression(scope: EmitScope, type: DataType, first: Integer, step: Integer, count: Integer): SqlValue {
  const size = checkedCount(scope, count, "ARGUMENT_OUT_OF_BOUND");
  const list = new ListWriter(scope, type, size);
  const next = integerVariable(first, rangeUnion(first.range, rangeOf(type)));
  scope.fn.forEachRow(size, () => {
    list.push(next.get());
    next.set(next.get().add(step));
  });
  return list.finish();
}

function bindRange(site: CallSite, includesEnd: boolean): ScalarBinding {
  const element = bare(unifiedType(site, site.args));
  const emit = (scope: EmitScope, args: readonly SqlValue[]): SqlValue => {
    const given = args.map(({ integer }) => integer);
    const [start, end, step = Integer.constant(scope.fn, 1)] = given.length > 1 ? given : [given[0].mul(0), given[0]];
    const distance = end.sub(start).negateIf(step.isNegative()).add(Number(includesEnd));
    scope.failIf(step.eq(0).and(start.lt(end)), "ARGUMENT_OUT_OF_BOUND", `The step of ${site.name} cannot be zero`);
    const stride = step.abs().max(1);
    const count = distance.max(0).add(stride).sub(1).divide(stride).quotient;
    return progression(scope, element, start, step, count.mul(Integer.ofFlag(step.ne(0))));
  };
  return { type: types.Array(element), canFail: true, costly: true, emit };
}

function bindFlatten(site: CallSite): ScalarBinding {
  const type = elementOf(site.args[0]);
  const emit = (scope: EmitScope, [lists]: readonly SqlValue[]): SqlValue => {
    const { fn } = scope;
    const lengthOf = ({ isNull, text }: SqlValue) => isNull.select(fn.i32(0), text.length);
    const total = integerVariable(Integer.constant(fn, 0), rangeOf(types.Int64));
    forEachElement(lists, (list) => total.set(total.get().add(asLength(lengthOf(list)))));
    const size = checkedCount(scope, total.get());
    const picker = new ListPicker(scope, lists.children[0].children[0], size);
    fn.when(size, () =>
      forEachElement(lists, (list) => fn.forEachRow(lengthOf(list), (i) => picker.pick(list.text.address.add(i)))),
    );
    return picker.finish(type);
  };
  return { type: bare(type), canFail: true, costly: true, emit };
}

function flattened(site: CallSite, array: Argument): Argument {
  if (elementOf(array).kind !== "Array") return array;
  const once = site.compose.apply("arrayFlatten.level", [array], bindFlatten({ ...site, args: [array] }));
  return flattened(site, once);
}

export const defaultElement = ({ compose }: CallSite, array: Argument): Argument =>
  compose.constant(elementOf(array), defaultValue(elementOf(array)));

export function repeated({ compose }: CallSite, count: Argument, value: Argument): Argument {
  const places = compose.call("range", count);
  return compose.call(
    "arrayMap",
    compose.lambda([elementOf(places)], () => value),
    places,
  );
}

function resized(site: CallSite, array: Argument, size: Argument, filler = defaultElement(site, array)): Argument {
  const { compose } = site;
  const [zero, one] = [compose.literal(0), compose.literal(1)];
  const atEnd = compose.call("greatest", size, zero);
  const atStart = compose.call("greatest", compose.call("negate", compose.call("toInt64", size)), zero);
  const length = compose.call("length", array);
  const padding = (wanted: Argument): Argument => repeated(site, compose.call("minus", wanted, length), filler);
  const kept = compose.call("least", compose.call("abs", size), length);
  const isFromEnd = compose.call("less", size, zero);
  const from = compose.call("plus", compose.call("multiply", isFromEnd, compose.call("minus", length, kept)), one);
  const whole = compose.call(
    "arrayConcat",
    padding(atStart),
    compose.call("arraySlice", array, from, kept),
    padding(atEnd),
  );
  return nullAlongWith(site, array, nullAlongWith(site, size, whole));
}

const EMPTY_ARRAY_TYPES = "UInt8 UInt16 UInt32 UInt64 Int8 Int16 Int32 Int64 Float32 Float64 String Date DateTime";

const emptyArray = (name: string): ScalarFunction =>
  scalar(`emptyArray${name}`, `An empty array of ${name}.`, ["toTypeName(@())", `Array(${name})`], {
    takes: [],
    gives: types.Array(name === "DateTime" ? types.DateTime() : (types[name as keyof typeof types] as DataType)),
    constant: [],
  });

export const arrayMakingFunctions = (): ScalarFunction[] => [
  scalar("array list_value list_pack", "`[a, b, ...]`: the arguments, in their common type.", ["1, NULL", "[1,NULL]"], {
    takes: ["any*"],
    traits: OWN_NULLS,
    bind: bindArray,
  }),
  reading(
    asStoredNumbers,
    scalar("range", "The integers from a start, or 0, up to before an end, by a step, or 1.", ["1, 8, 3", "[1,4,7]"], {
      takes: ["integer", "integer?", "integer?"],
      bind: (site) => bindRange(site, false),
    }),
  ),
  scalar("generate_series", "As `range`, up to and including the end.", ["5, 1, -2", "[5,3,1]"], {
    takes: ["integer", "integer?", "integer?"],
    bind: (site) => bindRange(site, true),
  }),
  scalar("arrayEnumerate", "The positions of an array's elements.", ["['a', 'b']", "[1,2]"], {
    takes: ["array"],
    gives: types.Array(types.UInt32),
    emit: (scope, [{ text }]) => {
      const one = Integer.constant(scope.fn, 1);
      return progression(scope, types.UInt32, one, one, asLength(text.length));
    },
  }),
  scalar("arrayWithConstant", "An array that holds a value `n` times.", ["2, 'a'", "['a','a']"], {
    takes: ["integer", "any"],
    traits: OWN_NULLS,
    expand: (site, count, value) => {
      const checked = site.compose.apply("arrayWithConstant.count", [count], {
        type: types.UInt32,
        canFail: true,
        emit: (scope, [{ integer }]) => {
          scope.failIf(integer.isNegative(), "TOO_LARGE_ARRAY_SIZE", "The size of an array cannot be negative");
          return asLength(checkedCount(scope, integer));
        },
      });
      return repeated(site, checked, value);
    },
  }),
  scalar(
    "arrayConcat array_cat array_concat list_concat list_cat",
    "Arrays joined into one.",
    ["[1], [], [2]", "[1,2]"],
    {
      takes: ["array", "array*"],
      traits: OWN_NULLS,
      bind: bindListConcat,
    },
  ),
  scalar("arrayPushBack array_append list_append", "The array with a value at its end.", ["[1], NULL", "[1,NULL]"], {
    takes: ["array", "any"],
    traits: OWN_NULLS,
    expand: ({ compose }, array, value) => compose.call("arrayConcat", array, compose.call("array", value)),
  }),
  scalar("arrayPushFront array_push_front", "The array with a value at its start.", ["[1], 0", "[0,1]"], {
    takes: ["array", "any"],
    traits: OWN_NULLS,
    expand: ({ compose }, array, value) => compose.call("arrayConcat", compose.call("array", value), array),
  }),
  scalar("array_prepend list_prepend", "As `arrayPushFront`, with the value first.", ["0, [1]", "[0,1]"], {
    takes: ["any", "array"],
    traits: OWN_NULLS,
    expand: ({ compose }, value, array) => compose.call("arrayPushFront", array, value),
  }),
  scalar(
    "arrayResize list_resize",
    "Cuts an array or fills it up to a size: at its end, or at its start if the size is negative.",
    ["@([1, 2], 3, 0), @([1, 2], -3, 9), @([1, 2], -1)", "[1,2,0]\t[9,1,2]\t[2]"],
    {
      takes: ["array", "integer", "any?"],
      needsLists: true,
      traits: OWN_NULLS,
      expand: (site, array, size, filler) =>
        resized(site, array, size, filler ?? (isStandard(site) ? site.compose.constant(types.Null, null) : undefined)),
    },
  ),
  scalar("replicate", "A value once for each element of an array.", ["'a', [1, 2]", "['a','a']"], {
    takes: ["any", "array"],
    needsLists: true,
    traits: OWN_NULLS,
    expand: (site, value, array) => repeated(site, site.compose.call("length", array), value),
  }),
  scalar("emptyArrayToSingle", "The array, or one default value if it is empty.", ["emptyArrayUInt8()", "[0]"], {
    takes: ["array"],
    expand: (site, array) =>
      site.compose.call(
        "arrayConcat",
        array,
        repeated(site, site.compose.call("empty", array), defaultElement(site, array)),
      ),
  }),
  scalar("arrayFlatten flatten", "The elements of nested arrays, at any depth, in one.", ["[[1], [2, 3]]", "[1,2,3]"], {
    takes: ["array"],
    expand: flattened,
  }),
  ...EMPTY_ARRAY_TYPES.split(" ").map(emptyArray),
];

/** Arrays as sets: their distinct elements, and what several have in common. */
import { ListPicker, ListWriter } from "../../../kernels/lists.js";
import type { I32, Pointer } from "../../../kernels/numbers.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { bare, type DataType, types } from "../../../types/data-type.js";
import { type Value, valueKey } from "../../../types/value.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { elementOf } from "../arguments.js";
import { emitOrder } from "../comparison.js";
import { unifiedType } from "../constants.js";
import { over, type Sample, scalar } from "../define.js";
import { asLength } from "../strings/text.js";
import { sortedIndexes } from "./arranging.js";

/** Up to this many elements, comparing each with those before it beats sorting them. */
const MOST_COMPARED = 16;

/** For each element, the index of the first that equals it. */
function firstOccurrences(site: CallSite, scope: EmitScope, list: SqlValue): Pointer<"i32"> {
  const { fn } = scope;
  const { length } = list.text;
  const firsts = scope.allocate(length.shl(2)).pointer("i32");
  const differ = (a: I32, b: I32): I32 => emitOrder(site, list.element(a), list.element(b));
  const byComparing = (index: I32): void => {
    const first = fn.variable(index);
    fn.forEachRow(index, (before) => first.set(differ(before, index).select(first.get(), first.get().minU(before))));
    firsts.set(index, first.get());
  };
  const bySorting = (): void => {
    const order = sortedIndexes(site, scope, list, 1);
    const head = fn.variable(order.get(0));
    fn.forEachRow(length, (place) => {
      const index = order.get(place);
      head.set(differ(index, head.get()).select(index, head.get()));
      firsts.set(index, head.get());
    });
  };
  fn.when(length.leU(MOST_COMPARED), () => fn.forEachRow(length, byComparing), bySorting);
  return firsts;
}

type OverFirsts = (
  scope: EmitScope,
  list: SqlValue,
  firsts: Pointer<"i32">,
) => ReturnType<Required<ScalarBinding>["emit"]>;

/** Several arrays count as one of tuples. */
function bindOverFirsts(site: CallSite, type: DataType, emit: OverFirsts): ScalarBinding {
  const array = site.args.length === 1 ? site.args[0] : site.compose.call("arrayZip", ...site.args);
  return over(site, [array], {
    type,
    costly: true,
    emit: (scope, [list]) => emit(scope, list, firstOccurrences(site, scope, list)),
  });
}

const emitDistinct: OverFirsts = (scope, list, firsts) => {
  const picker = new ListPicker(scope, list.children[0], list.text.length);
  scope.fn.forEachRow(list.text.length, (i) =>
    picker.pick(list.text.address.add(i), firsts.get(i).eq(i).and(list.element(i).isNull.not())),
  );
  return picker.finish(list.type);
};

const emitCount: OverFirsts = ({ fn }, list, firsts) => {
  const count = fn.variable(fn.i32(0));
  fn.forEachRow(list.text.length, (i) => count.set(count.get().add(firsts.get(i).eq(i))));
  return asLength(count.get());
};

/** A first occurrence's own slot is free once it is passed, and holds the number that its equals need. */
const enumerating =
  (isDense: boolean): OverFirsts =>
  (scope, list, firsts) => {
    const { fn } = scope;
    const numbers = new ListWriter(scope, types.UInt32, list.text.length);
    const distinct = fn.variable(fn.i32(0));
    fn.forEachRow(list.text.length, (i) => {
      const first = firsts.get(i);
      distinct.set(distinct.get().add(first.eq(i)));
      const number = first.eq(i).select(isDense ? distinct.get() : fn.i32(1), firsts.get(first).add(isDense ? 0 : 1));
      firsts.set(first, number);
      numbers.push(asLength(number));
    });
    return numbers.finish();
  };

export const keyOf = (value: Value): unknown => (typeof value === "object" && value ? valueKey(value) : value);

/** Given how many of the arrays hold a value, and the last that does, counting from 0. */
type Keeps = (holders: I32, lastHolder: I32, arrays: number) => I32;

/** Filters the arrays' elements, taken one array after another. */
function combined(site: CallSite, label: string, keeps: Keeps, isDistinct = true): Argument {
  const { compose, args } = site;
  const common = bare(unifiedType(site, args));
  const arrays = args.map((array) => compose.cast(array, { ...common, nullable: array.type.nullable }));
  const emit = (scope: EmitScope, [all, ...lists]: readonly SqlValue[]): SqlValue => {
    const { fn } = scope;
    const { address, length } = all.text;
    const firsts = firstOccurrences(site, scope, all);
    const [holders, lastHolders] = [0, 1].map(() => scope.allocate(length.shl(2)).pointer("i32"));
    let start = fn.i32(0);
    for (const [number, list] of lists.entries()) {
      const end = start.add(list.text.length).minU(length);
      fn.forRange(start, end, (i) => {
        const first = firsts.get(i);
        holders.set(first, first.eq(i).select(fn.i32(1), holders.get(first).add(lastHolders.get(first).ne(number))));
        lastHolders.set(first, number);
      });
      start = end;
    }
    const picker = new ListPicker(scope, all.children[0], length);
    fn.forEachRow(start, (i) => {
      const first = firsts.get(i);
      const isKept = keeps(holders.get(first), lastHolders.get(first), lists.length);
      picker.pick(address.add(i), isDistinct ? isKept.and(first.eq(i)) : isKept);
    });
    return picker.finish(common);
  };
  return compose.apply(`sets.${label}`, [compose.call("arrayConcat", ...arrays), ...arrays], {
    type: common,
    costly: true,
    emit,
  });
}

const setOperation = (names: string, summary: string, sample: Sample, keeps: Keeps): ScalarFunction =>
  scalar(names, summary, sample, { takes: ["array", "array*"], expand: (site) => combined(site, site.name, keeps) });

function jaccardIndex({ compose }: CallSite, ...arrays: Argument[]): Argument {
  const size = (name: string): Argument =>
    compose.call("toFloat64", compose.call("length", compose.call(name, ...arrays)));
  return compose.call("divide", size("arrayIntersect"), size("arrayUnion"));
}

export const arraySetFunctions = (): ScalarFunction[] => [
  scalar(
    "arrayDistinct list_distinct array_distinct",
    "The first of each value but NULL.",
    ["[2, NULL, 1, 2]", "[2,1]"],
    {
      takes: ["array"],
      bind: (site) => bindOverFirsts(site, types.Array(bare(elementOf(site.args[0]))), emitDistinct),
    },
  ),
  scalar(
    "arrayUniq",
    "How many distinct elements there are, or distinct tuples of several arrays.",
    ["[1, 1, 2]", "2"],
    {
      takes: ["array", "array*"],
      bind: (site) => bindOverFirsts(site, types.UInt32, emitCount),
    },
  ),
  scalar("list_unique array_unique", "How many distinct values there are, not counting NULL.", ["[1, 1, NULL]", "1"], {
    takes: ["array"],
    expand: ({ compose }, array) => compose.call("length", compose.call("arrayDistinct", array)),
  }),
  scalar("arrayEnumerateUniq", "For each element, how often its value has come so far.", ["[5, 6, 5]", "[1,1,2]"], {
    takes: ["array", "array*"],
    bind: (site) => bindOverFirsts(site, types.Array(types.UInt32), enumerating(false)),
  }),
  scalar("arrayEnumerateDense", "Numbers the values in the order that they first come.", ["[5, 6, 5]", "[1,2,1]"], {
    takes: ["array", "array*"],
    bind: (site) => bindOverFirsts(site, types.Array(types.UInt32), enumerating(true)),
  }),
  setOperation(
    "arrayIntersect list_intersect array_intersect",
    "The distinct values that all the arrays hold.",
    ["[1, 2], [2, 3]", "[2]"],
    (holders, _, all) => holders.eq(all),
  ),
  setOperation(
    "arrayUnion",
    "The distinct values that any of the arrays holds.",
    ["[1, 2], [2, 3]", "[1,2,3]"],
    ({ fn }) => fn.i32(1),
  ),
  setOperation(
    "arraySymmetricDifference",
    "The distinct values that not all of the arrays hold.",
    ["[1, 2], [2, 3]", "[1,3]"],
    (holders, _, all) => holders.ne(all),
  ),
  scalar("arrayExcept", "The elements of the first array that the second lacks.", ["[1, 2, 1], [2]", "[1,1]"], {
    takes: ["array", "array"],
    expand: (site) => combined(site, "except", (_, lastHolder) => lastHolder.isZero(), false),
  }),
  scalar("arrayJaccardIndex", "The share of two arrays' distinct values that both hold.", ["[1, 2], [2]", "0.5"], {
    takes: ["array", "array"],
    expand: jaccardIndex,
  }),
];

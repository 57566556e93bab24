/** Arrays made of the elements of another, in some order. None of these moves a value. */
import { forEachElement, ListPicker, ListWriter, rearranged } from "../../../kernels/lists.js";
import type { I32, Pointer } from "../../../kernels/numbers.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { bare, type DataType, types } from "../../../types/data-type.js";
import type { Argument, CallSite, EmitScope, ScalarFunction } from "../../definition.js";
import { isInteger, wrongArgument } from "../arguments.js";
import { emitOrder } from "../comparison.js";
import { randomBits } from "../context.js";
import { nullAlongWith, OWN_NULLS, type Parameter, type Sample, scalar } from "../define.js";
import { asCount } from "../numbers/numeric.js";
import { kept } from "./higher-order.js";
import { besidesLambda, higherOrder, lambdaResults, mapped, parameterTypes } from "./lambdas.js";
import { defaultElement, repeated } from "./making.js";

const ownType = ({ args }: CallSite): DataType => bare(args[0].type);

/** The elements from `start` up to before `end`, counted from 0, as far as there are any. */
function partOf(list: SqlValue, start: I32, end: I32): SqlValue {
  const { address, length } = list.text;
  const first = start.max(0).min(length);
  const part = new Text(address.add(first), end.min(length).sub(first).max(0));
  return new SqlValue(list.type, part, list.isNull, list.children);
}

function emitSlice({ fn }: EmitScope, [list, from, size]: readonly SqlValue[]): SqlValue {
  const { length } = list.text;
  const position = from.isNull.select(fn.i32(1), asCount(from));
  const start = position.lt(0).select(length.add(position), position.isZero().select(length, position.sub(1)));
  if (!size) return partOf(list, start, length);
  const end = size.integer.isNegative().select(length, start).add(asCount(size));
  return partOf(list, start, size.isNull.select(length, end));
}

export const reversed = (scope: EmitScope, list: SqlValue): SqlValue =>
  rearranged(scope, list, list.text.length, (place) => list.text.length.sub(place).sub(1));

function rotated(scope: EmitScope, [list, count]: readonly SqlValue[], sign: 1 | -1): SqlValue {
  const { length } = list.text;
  const size = length.max(1);
  const by = count.integer.toI64().rem(size.toI64()).toI32().mul(sign).add(size);
  return rearranged(scope, list, length, (place) => place.add(by).remU(size));
}

function shifted(site: CallSite, sign: 1 | -1): Argument {
  const { compose } = site;
  const [array, count, filler = defaultElement(site, array)] = site.args;
  const length = compose.call("length", array);
  const left = compose.call("multiply", compose.call("toInt64", count), compose.literal(sign));
  const within = (amount: Argument): Argument => compose.call("clamp", amount, compose.literal(0), length);
  const [dropped, added] = [within(left), within(compose.call("negate", left))];
  const whole = compose.call("arrayConcat", repeated(site, added, filler), array, repeated(site, dropped, filler));
  const part = compose.call("arraySlice", whole, compose.call("plus", dropped, compose.literal(1)), length);
  return nullAlongWith(site, array, nullAlongWith(site, count, part));
}

const SORTED_BY_INSERTION = 8;

/** The indexes of a list's elements in their order. It is a merge sort, so equal elements keep theirs. */
export function sortedIndexes(site: CallSite, scope: EmitScope, keys: SqlValue, direction: 1 | -1): Pointer<"i32"> {
  const { fn } = scope;
  const { length } = keys.text;
  const space = scope.allocate(length.shl(length.gtU(SORTED_BY_INSERTION).add(2)));
  const [from, into] = [fn.variable(space), fn.variable(space.add(length.shl(2)))];
  const follows = (index: I32, key: SqlValue): I32 => emitOrder(site, keys.element(index), key, direction).gt(0);
  forEachElement(keys, (key, index) => {
    const [indexes, place] = [space.pointer("i32"), fn.variable(index)];
    fn.while(
      () => place.get().and(SORTED_BY_INSERTION - 1),
      (exit) => {
        const before = indexes.get(place.get().sub(1));
        exit.jumpIf(follows(before, key).not());
        indexes.set(place.get(), before);
        place.set(place.get().sub(1));
      },
    );
    indexes.set(place.get(), index);
  });
  const run = fn.variable(fn.i32(SORTED_BY_INSERTION));
  const mergeAt = (start: I32): void => {
    const [source, middle] = [from.get().pointer("i32"), start.add(run.get()).minU(length)];
    const end = middle.add(run.get()).minU(length);
    const [left, right] = [fn.variable(start), fn.variable(middle)];
    fn.forRange(start, end, (place) => {
      const takesRight = fn.choose(
        left.get().ltU(middle).and(right.get().ltU(end)),
        () => follows(source.get(left.get()), keys.element(source.get(right.get()))),
        () => left.get().eq(middle),
      );
      into
        .get()
        .pointer("i32")
        .set(place, source.get(takesRight.select(right.get(), left.get())));
      left.set(left.get().add(takesRight.not()));
      right.set(right.get().add(takesRight));
    });
  };
  fn.while(
    () => run.get().ltU(length),
    () => {
      fn.forRange(0, length, mergeAt, run.get().shl(1));
      const merged = into.get();
      into.set(from.get());
      from.set(merged);
      run.set(run.get().shl(1));
    },
  );
  return from.get().pointer("i32");
}

export function sortedBy(site: CallSite, array: Argument, keys: Argument, direction: 1 | -1): Argument {
  return site.compose.apply(`sortedBy.${direction}`, [array, keys], {
    type: bare(array.type),
    costly: true,
    emit: (scope, [list, by]) => {
      const order = sortedIndexes(site, scope, by, direction);
      // Under a NULL the keys may be fewer than the elements.
      const count = by.text.length.eq(list.text.length).select(by.text.length, scope.fn.i32(0));
      return rearranged(scope, list, count, (place) => order.get(place));
    },
  });
}

/** The order past the limit is left open, so sorting all of it serves. */
const partialSort = (name: string, direction: 1 | -1, result: string): ScalarFunction =>
  scalar(name, `As \`${name.replace("Partial", "")}\`, if only the first \`n\` are needed.`, ["2, [2, 3, 1]", result], {
    takes: ["any", "any", "any*"],
    lambda: (site, count) => parameterTypes(site, site.args.slice(1), count),
    expand: (site) => {
      const [limit, ...arrays] = besidesLambda(site);
      if (!isInteger(limit.type)) wrongArgument(site, site.args.indexOf(limit), "an integer");
      return sortedBy(site, arrays[0], lambdaResults(site, arrays), direction);
    },
  });

function shuffled(scope: EmitScope, list: SqlValue, count: I32): SqlValue {
  const { length } = list.text;
  const indexes = scope.allocate(length.shl(2)).pointer("i32");
  scope.fn.forEachRow(length, (i) => {
    const other = randomBits(scope).shrU(32).mul(i.add(1).toU64()).shrU(32).toI32();
    indexes.set(i, indexes.get(other));
    indexes.set(other, i);
  });
  return rearranged(scope, list, count, (place) => indexes.get(place));
}

function emitCompact(site: CallSite, scope: EmitScope, list: SqlValue, keys: SqlValue): SqlValue {
  const count = keys.text.length.minU(list.text.length);
  const picker = new ListPicker(scope, list.children[0], count);
  scope.fn.forEachRow(count, (i) => {
    const repeats = emitOrder(site, keys.element(i), keys.element(i.sub(1).max(0))).isZero();
    picker.pick(list.text.address.add(i), repeats.not().or(i.isZero()));
  });
  return picker.finish(list.type);
}

function emitShingles(scope: EmitScope, [list, given]: readonly SqlValue[]): SqlValue {
  const size = asCount(given);
  const isWrong = size.lt(1).or(size.gt(list.text.length));
  scope.failIf(isWrong, "BAD_ARGUMENTS", "The length of a shingle must be from 1 to that of the array");
  const count = isWrong.select(scope.fn.i32(0), list.text.length.sub(size).add(1));
  const runs = new ListWriter(scope, bare(list.type), count);
  scope.fn.forEachRow(count, (start) => runs.push(partOf(list, start, start.add(size))));
  return runs.finish();
}

type Arrange = (scope: EmitScope, args: readonly SqlValue[]) => SqlValue;

const arranging = (names: string, summary: string, sample: Sample, more: Parameter[], emit: Arrange): ScalarFunction =>
  scalar(names, summary, sample, { takes: ["array", ...more], gives: ownType, emit });

const sides = (): ScalarFunction[] =>
  ([1, -1] as const).flatMap((sign) => {
    const [side, rotation, shift] = sign > 0 ? ["Left", "[2,3,1]", "[2,3,0]"] : ["Right", "[3,1,2]", "[0,1,2]"];
    const moves = `Moves the elements \`n\` places to the ${side.toLowerCase()}`;
    return [
      arranging(
        `arrayRotate${side}`,
        `${moves}, in a circle.`,
        ["[1, 2, 3], 1", rotation],
        ["integer"],
        (scope, args) => rotated(scope, args, sign),
      ),
      scalar(`arrayShift${side}`, `${moves}, filling in a value or the default.`, ["[1, 2, 3], 1", shift], {
        takes: ["array", "integer", "any?"],
        needsLists: true,
        traits: OWN_NULLS,
        expand: (site) => shifted(site, sign),
      }),
    ];
  });

const random = { deterministic: false };

export const arrangingFunctions = (): ScalarFunction[] => [
  scalar(
    "arraySlice",
    "The elements from a position on, and at most a given number. Negative values count from the end.",
    ["[1, 2, 3, 4], 2, -1", "[2,3]"],
    {
      takes: ["array", "integer", "integer?"],
      needsLists: true,
      traits: OWN_NULLS,
      gives: ({ args }) => args[0].type,
      emit: emitSlice,
    },
  ),
  arranging(
    "list_slice array_slice",
    "The elements from one position to another, both included.",
    ["[1, 2, 3, 4], 2, -2", "[2,3]"],
    ["integer", "integer"],
    (_, [list, ...bounds]) => {
      const [first, last] = bounds.map(asCount).map((n) => n.lt(0).select(list.text.length.add(n).add(1), n));
      return partOf(list, first.sub(1), last);
    },
  ),
  arranging("arrayPopBack array_pop_back", "All but the last element.", ["[1, 2]", "[1]"], [], ({ fn }, [list]) =>
    partOf(list, fn.i32(0), list.text.length.sub(1)),
  ),
  arranging("arrayPopFront array_pop_front", "All but the first element.", ["[1, 2]", "[2]"], [], ({ fn }, [list]) =>
    partOf(list, fn.i32(1), list.text.length),
  ),
  arranging(
    "arrayReverse list_reverse array_reverse",
    "The elements, last first.",
    ["[1, 2]", "[2,1]"],
    [],
    (scope, [list]) => reversed(scope, list),
  ),
  ...sides(),
  higherOrder(
    "arraySort list_sort array_sort",
    "The elements in their order, or in that of a lambda's results. NaN and NULL come last.",
    ["@([3, NULL, 1]), @(x -> -x, [1, 2])", "[1,3,NULL]\t[2,1]"],
    (site, array, keys) => sortedBy(site, array, keys, 1),
  ),
  higherOrder(
    "arrayReverseSort list_reverse_sort array_reverse_sort",
    "As `arraySort`, with the largest first.",
    ["[1, NULL, 3]", "[3,1,NULL]"],
    (site, array, keys) => sortedBy(site, array, keys, -1),
  ),
  partialSort("arrayPartialSort", 1, "[1,2,3]"),
  partialSort("arrayPartialReverseSort", -1, "[3,2,1]"),
  higherOrder(
    "arrayCompact",
    "Drops each element that equals the one before.",
    ["[1, 1, 2, 1]", "[1,2,1]"],
    (site, array, keys) =>
      site.compose.apply("arrayCompact.step", [array, keys], {
        type: bare(array.type),
        emit: (scope, [list, by]) => emitCompact(site, scope, list, by),
      }),
  ),
  scalar("arrayRemove array_remove", "Drops the elements that equal a value, or NULL.", ["[1, 2, 1], 1", "[2]"], {
    takes: ["array", "any"],
    needsLists: true,
    traits: OWN_NULLS,
    expand: (site, array, value) =>
      kept(
        site,
        array,
        mapped(site, [array], (x) => site.compose.call("isDistinctFrom", x, value)),
      ),
  }),
  scalar("array_replace", "Replaces the elements that equal one value by another.", ["[1, 2], 1, 0", "[0,2]"], {
    takes: ["array", "any", "any"],
    needsLists: true,
    traits: OWN_NULLS,
    expand: (site, array, old, fresh) =>
      mapped(site, [array], (x) => site.compose.call("if", site.compose.call("isDistinctFrom", x, old), x, fresh)),
  }),
  scalar("arrayShingles", "Every unbroken run of `n` elements.", ["[1, 2, 3], 2", "[[1,2],[2,3]]"], {
    takes: ["array", "integer"],
    gives: (site) => types.Array(ownType(site)),
    canFail: true,
    emit: emitShingles,
  }),
  scalar("arrayShuffle", "The elements in a random order.", ["arraySort(@([2, 1]))", "[1,2]"], {
    takes: ["array"],
    traits: random,
    gives: ownType,
    emit: (scope, [list]) => shuffled(scope, list, list.text.length),
  }),
  scalar("arrayRandomSample", "At most `n` of the elements, chosen at random.", ["[7, 7, 7], 2", "[7,7]"], {
    takes: ["array", "integer"],
    traits: random,
    gives: ownType,
    emit: (scope, [list, count]) => shuffled(scope, list, asCount(count).max(0).min(list.text.length)),
  }),
];

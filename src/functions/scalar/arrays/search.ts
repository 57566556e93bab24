/** Finding the elements of arrays, by position and by value. */
import { Integer } from "../../../kernels/integer.js";
import { forEachElement } from "../../../kernels/lists.js";
import type { I32 } from "../../../kernels/numbers.js";
import { chooseValue } from "../../../kernels/outcome.js";
import { SqlValue, zeroScalar } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { type DataType, fixedBytesOf, isNested, nullable, sameBareType, types } from "../../../types/data-type.js";
import { defaultValue, type Value } from "../../../types/value.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { elementOf, expectAt, isStandard, truthType, wrongArgument } from "../arguments.js";
import { areComparable, emitSame } from "../comparison.js";
import { unifiedType } from "../constants.js";
import { OWN_NULLS, sameAs, scalar } from "../define.js";
import { asCount } from "../numbers/numeric.js";
import { asLength } from "../strings/text.js";

/** Counted from 0, and at least the length if there is no such element. */
function indexAt({ text }: SqlValue, position: SqlValue): I32 {
  const count = asCount(position);
  return position.integer.isNegative().select(text.length.add(count), count.sub(1));
}

/** The element at a position, or with `field` that part of it. Where there is none it is the default of `type`. */
function elementAt(site: CallSite, list: Argument, position: Argument, type: DataType, field?: number): Argument {
  const { compose } = site;
  const label = `elementAt.${field}`;
  const read = (values: SqlValue, at: SqlValue): SqlValue => {
    const element = values.element(indexAt(values, at));
    return field === undefined ? element : element.field(field);
  };
  const exists = (values: SqlValue, at: SqlValue): I32 => indexAt(values, at).ltU(values.text.length);
  if (type.kind !== "Tuple") {
    return compose.apply(label, [list, position], {
      type,
      emit: ({ fn }, [values, at]) => {
        const missing = (): SqlValue => new SqlValue(type, zeroScalar(fn, type), fn.i32(Number(type.nullable)));
        return chooseValue(type, exists(values, at), () => read(values, at), missing);
      },
    });
  }
  // A default tuple needs rows of its own in the children, which a choice between vectors makes.
  const isThere = compose.apply("elementAt.exists", [list, position], {
    type: types.Bool,
    emit: (_, [values, at]) => Integer.ofFlag(exists(values, at)),
  });
  const found = compose.apply(label, [list, position], { type, emit: (_, [values, at]) => read(values, at) });
  return compose.call("if", isThere, found, compose.constant(found.type, defaultValue(found.type)));
}

/** Counted from 1, and 0 if no element passes. */
function firstPosition(list: SqlValue, passes: (element: SqlValue) => I32): I32 {
  const { fn } = list.isNull;
  const position = fn.variable(fn.i32(0));
  forEachElement(list, (element, index, stopIf) => {
    const isFound = passes(element);
    position.set(isFound.select(index.add(1), fn.i32(0)));
    stopIf(isFound);
  });
  return position.get();
}

/** An array or a map and the value that is sought among its elements or keys, in types that can be compared. */
function searchOperands(site: CallSite, container: Argument, given: Argument): [Argument, Argument] {
  const { type } = container;
  const element = type.kind === "Map" ? type.key : elementOf(container);
  const fits = (other: DataType): boolean =>
    areComparable(element, other) &&
    (other.kind !== "String" || element.kind !== "String" || fixedBytesOf(element) === fixedBytesOf(other));
  if (fits(given.type)) return [container, given];
  const sought = site.compose.cast(given, unifiedType(site, [{ type: element }, given]));
  if (fits(sought.type)) return [container, sought];
  const common = { ...sought.type, nullable: element.nullable };
  const whole = type.kind === "Map" ? types.Map(common, type.value) : types.Array(common);
  return [site.compose.cast(container, { ...whole, nullable: type.nullable }), sought];
}

export function keyPosition(site: CallSite, map: Argument, key: Argument): Argument {
  return site.compose.apply("keyPosition", searchOperands(site, map, key), {
    type: types.UInt32,
    costly: true,
    emit: (_, [pairs, wanted]) => asLength(firstPosition(pairs, (pair) => emitSame(site, pair.field(0), wanted))),
  });
}

function subscript(site: CallSite, orNull: boolean): Argument {
  const [container, index] = site.args;
  const { type } = container;
  const typeOf = (held: DataType): DataType => (orNull ? nullable(held) : held);
  if (type.kind === "Tuple") return site.compose.call("tupleElement", container, index);
  if (type.kind === "Map")
    return elementAt(site, container, keyPosition(site, container, index), typeOf(type.value), 1);
  if (type.kind !== "Array") wrongArgument(site, 0, "an array or a map");
  expectAt(site, 1, "an integer");
  return elementAt(site, container, index, typeOf(type.element));
}

type Search = (list: SqlValue, matches: (element: SqlValue) => I32) => I32;

/** A NULL is sought like any other value, but a NULL array gives NULL. */
function bindSearch(site: CallSite, result: DataType, search: Search): ScalarBinding {
  const [array, given] = site.args;
  if (array.type.kind === "Nothing") return { type: types.Null, constant: null };
  const type = { ...result, nullable: array.type.nullable };
  const binding: ScalarBinding = {
    type,
    costly: true,
    emit: (_, [list, sought]) =>
      new SqlValue(type, asLength(search(list, (element) => emitSame(site, element, sought))), list.isNull),
  };
  return sameAs(site.compose.apply(`${site.name}.step`, searchOperands(site, array, given), binding, OWN_NULLS));
}

/** From this many constant elements on, a hash table beats comparing with each. */
const FEWEST_FOR_SET = 9;

function bindHas(site: CallSite): ScalarBinding {
  const { compose } = site;
  const [array, sought] = site.args;
  if (array.type.kind === "Map") return sameAs(compose.call("mapContainsKey", array, sought));
  if (array.type.kind !== "Nothing") expectAt(site, 0, "an array");
  const size = (array.constant as readonly Value[] | null | undefined)?.length ?? 0;
  if (size >= FEWEST_FOR_SET && !sought.type.nullable && !isNested(sought.type)) {
    const element = elementOf(array);
    if (!element.nullable && sameBareType(element, sought.type)) return sameAs(compose.call("in", sought, array));
  }
  return bindSearch(site, truthType(site), (list, matches) => firstPosition(list, matches).ne(0));
}

const countMatching: Search = (list, matches) => {
  const count = list.isNull.fn.variable(list.isNull.fn.i32(0));
  forEachElement(list, (element) => count.set(count.get().add(matches(element))));
  return count.get();
};

type Inclusion = (whole: SqlValue, part: SqlValue, same: (a: SqlValue, b: SqlValue) => I32) => I32;

function bindInclusion(site: CallSite, holds: Inclusion): ScalarBinding {
  const [a, b] = site.args;
  const common = areComparable(a.type, b.type) ? undefined : unifiedType(site, site.args);
  return {
    type: truthType(site),
    argumentTypes: [common, common],
    costly: true,
    emit: (_, [whole, part]) => Integer.ofFlag(holds(whole, part, (x, y) => emitSame(site, x, y))),
  };
}

const hasAny: Inclusion = (whole, part, same) =>
  firstPosition(part, (sought) => firstPosition(whole, (element) => same(element, sought))).ne(0);

const hasAll: Inclusion = (whole, part, same) =>
  firstPosition(part, (sought) => firstPosition(whole, (element) => same(element, sought)).isZero()).isZero();

const hasRun: Inclusion = (whole, part, same) => {
  const { fn } = whole.isNull;
  const isFound = fn.variable(fn.i32(0));
  fn.forEachRow(whole.text.length.sub(part.text.length).add(1).max(0), (start, exit) => {
    const run = new SqlValue(
      whole.type,
      new Text(whole.text.address.add(start), part.text.length),
      fn.i32(0),
      whole.children,
    );
    isFound.set(fn.i32(1));
    forEachElement(part, (element, i, stopIf) => {
      isFound.set(same(run.element(i), element));
      stopIf(isFound.get().not());
    });
    exit.jumpIf(isFound.get());
  });
  return isFound.get();
};

export const arraySearchFunctions = (): ScalarFunction[] => [
  scalar(
    "arrayElement list_extract list_element array_extract element_at",
    "`a[i]`: an array's element, from 1 or back from -1, or a map's value. NULL if there is none.",
    ["@([10, 20, 30], -1), [10][2], map('a', 1)['a']", "30\t\\N\t1"],
    { takes: ["any", "any"], expand: (site) => subscript(site, isStandard(site)) },
  ),
  scalar("arrayElementOrNull", "As `arrayElement`, with NULL for none under either semantics.", ["[1], 2", "\\N"], {
    takes: ["any", "any"],
    expand: (site) => subscript(site, true),
  }),
  scalar(
    "has array_contains array_has list_contains list_has",
    "Whether an array holds a value, or a map a key. NULL is found like any other.",
    ["@([1, 2], 2), @([1, NULL], NULL)", "true\ttrue"],
    { takes: ["any", "any"], traits: OWN_NULLS, bind: bindHas },
  ),
  scalar("indexOf indexOfAssumeSorted", "The position of a value in an array, or 0.", ["['a', 'b'], 'b'", "2"], {
    takes: ["array", "any"],
    traits: OWN_NULLS,
    bind: (site) => bindSearch(site, types.UInt64, firstPosition),
  }),
  scalar("array_position list_position list_indexof", "As `indexOf`, with NULL for none.", ["[1], 2", "\\N"], {
    takes: ["array", "any"],
    traits: OWN_NULLS,
    expand: ({ compose }, array, value) =>
      compose.call("nullIf", compose.call("indexOf", array, value), compose.literal(0)),
  }),
  scalar("countEqual", "How many elements equal a value, which may be NULL.", ["[1, NULL, NULL], NULL", "2"], {
    takes: ["array", "any"],
    traits: OWN_NULLS,
    bind: (site) => bindSearch(site, types.UInt64, countMatching),
  }),
  scalar("hasAny list_has_any array_has_any", "Whether two arrays share an element.", ["[1, 2], [2, 3]", "true"], {
    takes: ["array", "array"],
    bind: (site) => bindInclusion(site, hasAny),
  }),
  scalar(
    "hasAll list_has_all array_has_all",
    "Whether the first array holds all of the second.",
    ["[1], [1, 2]", "false"],
    {
      takes: ["array", "array"],
      bind: (site) => bindInclusion(site, hasAll),
    },
  ),
  scalar("hasSubstr", "Whether the second array is an unbroken run of the first.", ["[1, 2, 3], [2, 3]", "true"], {
    takes: ["array", "array"],
    bind: (site) => bindInclusion(site, hasRun),
  }),
];

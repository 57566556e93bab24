/** Mapping, filtering and folding arrays with a lambda. */
import { type Address, arena } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { changeVector, makeVector, SELECTION_WIDTH, skipRows, type Vector } from "../../../columns/vector.js";
import { fail } from "../../../common/errors.js";
import { ColumnBuilder } from "../../../kernels/column-builder.js";
import { Integer } from "../../../kernels/integer.js";
import { runKernel } from "../../../kernels/kernel.js";
import { forEachElement, ListPicker, ListWriter, rearranged } from "../../../kernels/lists.js";
import type { I32 } from "../../../kernels/numbers.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { scatterSequence, selectRows } from "../../../kernels/vectors.js";
import { findCommonType } from "../../../types/common-type.js";
import { bare, type DataType, sameType, type TupleType, typeName, types } from "../../../types/data-type.js";
import type { Argument, CallSite, EmitScope, LambdaRunner, ScalarBinding, ScalarFunction } from "../../definition.js";
import { elementOf, isStandard, truthType } from "../arguments.js";
import { nullAlongWith, OWN_NULLS, type Sample, sameAs, scalar } from "../define.js";
import { asLength } from "../strings/text.js";
import {
  besidesLambda,
  checkArrays,
  checkConditions,
  fieldOfEach,
  higherOrder,
  mapped,
  parameterTypes,
  requiredLambda,
} from "./lambdas.js";
import { spread } from "./spread.js";

function bindMap(site: CallSite): ScalarBinding {
  const [lambda, arrays] = [requiredLambda(site), besidesLambda(site)];
  checkArrays(site, arrays);
  if (site.compose.parameterCount(lambda) > arrays.length) {
    const fields = (elementOf(arrays[0]) as TupleType).elements.map((_, i) => fieldOfEach(site, arrays[0], i));
    return sameAs(site.compose.call("arrayMap", lambda, ...fields));
  }
  const type = types.Array(lambda.type);
  return {
    type,
    canFail: arrays.length > 1,
    execute: (vectors, rows, region, run) => {
      const { lists, nulls, count, elements, owners } = spread(vectors, rows, region);
      return makeVector(type, lists, { nulls, children: [run(elements, owners, count)] });
    },
  };
}

/** Row numbers by the length of their lists, the longest first, and for each length how many lists are longer. */
function longestFirst(lists: Address, rows: number, region: Region): { order: Address; longerThan: number[] } {
  const lengthOf = (row: number): number => arena.u32[(lists >>> 2) + 2 * row + 1];
  const counts = [0];
  for (let row = 0; row < rows; row++) {
    while (counts.length <= lengthOf(row)) counts.push(0);
    counts[lengthOf(row)]++;
  }
  let longer = rows;
  const longerThan = counts.map((count) => {
    longer -= count;
    return longer;
  });
  const [order, next] = [region.allocateRows(rows, SELECTION_WIDTH), [...longerThan]];
  for (let row = 0; row < rows; row++) arena.u32[(order >>> 2) + next[lengthOf(row)]++] = row;
  return { order, longerThan };
}

/** Step `n` runs the lambda once, on the `n`th elements of all the rows that have so many. */
function fold(type: DataType, vectors: readonly Vector[], rows: number, region: Region, run: LambdaRunner): Vector {
  const { lists, elements } = spread(vectors.slice(0, -1), rows, region);
  const { order, longerThan } = longestFirst(lists, rows, region);
  const [results, places] = [new ColumnBuilder(type, region), region.allocateRows(rows, SELECTION_WIDTH)];
  let [state] = selectRows(vectors.slice(-1), order, rows, region).columns;
  longerThan.forEach((going, step) => {
    const ended = (longerThan[step - 1] ?? rows) - going;
    if (ended > 0) scatterSequence(places, order + SELECTION_WIDTH * going, ended, results.rows);
    results.append(skipRows(state, going), ended);
    if (going === 0) return;
    const current = region.allocateRows(going, SELECTION_WIDTH);
    runKernel({
      key: "nth-elements",
      args: { going, lists, order, step, current },
      emit: (fn, args) =>
        fn.forEachRow(args.going, (i) => {
          const first = args.lists.add(args.order.pointer("i32").get(i).shl(3)).load("i32");
          args.current.pointer("i32").set(i, first.add(args.step));
        }),
    });
    state = run([state, ...selectRows(elements, current, going, region).columns], () => order, going);
  });
  return changeVector(results.vector(), { selection: places });
}

/** Under standard semantics a small first value, such as 0, does not make the sum small. */
function accumulatorType(site: CallSite, first: DataType, elements: readonly DataType[]): DataType {
  if (!isStandard(site) || first.kind !== "Int") return first;
  const common = findCommonType([first, types.Int64, ...elements], site.conventions);
  return common ?? { ...types.Int64, nullable: first.nullable };
}

function foldParameters(site: CallSite, others: readonly Argument[]): DataType[] {
  const elements = parameterTypes(site, others.slice(0, -1), 1);
  return [accumulatorType(site, others[others.length - 1].type, elements), ...elements];
}

function bindFold(site: CallSite): ScalarBinding {
  const { compose } = site;
  const [lambda, others] = [requiredLambda(site), besidesLambda(site)];
  const [type] = foldParameters(site, others);
  if (!isStandard(site) && !sameType(lambda.type, type)) {
    fail(
      "TYPE_MISMATCH",
      `The lambda of ${site.name} gives ${typeName(lambda.type)}, but starts from ${typeName(type)}`,
    );
  }
  const step = compose.mapBody(lambda, (body) => compose.cast(body, type));
  const operands = [step, ...others.slice(0, -1), compose.cast(others[others.length - 1], type)];
  const execute: ScalarBinding["execute"] = (vectors, rows, region, run) => fold(type, vectors, rows, region, run);
  return sameAs(
    nullAlongWith(
      site,
      others[0],
      compose.apply("arrayFold.steps", operands, { type, canFail: true, execute }, OWN_NULLS),
    ),
  );
}

type OverConditions = (scope: EmitScope, list: SqlValue, conditions: SqlValue) => SqlValue | Integer;

function testing(site: CallSite, array: Argument, results: Argument, type: DataType, emit: OverConditions): Argument {
  checkConditions(site, results);
  return site.compose.apply(`${site.name}.step`, [array, results], {
    type,
    costly: true,
    emit: (scope, [list, conditions]) => emit(scope, list, conditions),
  });
}

export function kept(site: CallSite, array: Argument, results: Argument): Argument {
  return testing(site, array, results, bare(array.type), (scope, list, conditions) => {
    // Under a NULL the two lengths may differ.
    const count = conditions.text.length.minU(list.text.length);
    const picker = new ListPicker(scope, list.children[0], count);
    scope.fn.forEachRow(count, (i) => picker.pick(list.text.address.add(i), conditions.element(i).isTrue()));
    return picker.finish(list.type);
  });
}

function countTrue(conditions: SqlValue): I32 {
  const count = conditions.isNull.fn.variable(conditions.isNull.fn.i32(0));
  forEachElement(conditions, (condition) => count.set(count.get().add(condition.isTrue())));
  return count.get();
}

const counting =
  (type: (site: CallSite) => DataType, result: (count: I32, length: I32) => Integer) =>
  (site: CallSite, _: Argument, results: Argument): Argument =>
    testing(site, results, results, type(site), (_scope, _list, tests) => result(countTrue(tests), tests.text.length));

function positionOfTrue(site: CallSite, results: Argument, which: "First" | "Last"): Argument {
  return testing(site, results, results, types.UInt32, ({ fn }, _, conditions) => {
    const position = fn.variable(fn.i32(0));
    forEachElement(conditions, (condition, index, stopIf) => {
      position.set(condition.isTrue().select(index.add(1), position.get()));
      if (which === "First") stopIf(position.get());
    });
    return asLength(position.get());
  });
}

function finders(which: "First" | "Last", [element, position]: readonly string[]): ScalarFunction[] {
  const what = `the ${which.toLowerCase()} element for which the lambda is true`;
  const sample = (result: string): Sample => ["x -> x > 10, [10, 20, 30]", result];
  const taking = (subscript: string) => (site: CallSite, array: Argument, results: Argument) =>
    site.compose.call(subscript, array, positionOfTrue(site, results, which));
  return [
    higherOrder(`array${which}`, `Gives ${what}.`, sample(element), taking("arrayElement")),
    higherOrder(`array${which}OrNull`, `Gives ${what}, or NULL.`, sample(element), taking("arrayElementOrNull")),
    higherOrder(`array${which}Index`, `The position of ${what}, or 0.`, sample(position), (site, _, results) =>
      positionOfTrue(site, results, which),
    ),
  ];
}

const filling = (isReversed: boolean) => (site: CallSite, array: Argument, results: Argument) =>
  testing(site, array, results, bare(array.type), (scope, list, conditions) => {
    const { fn } = scope;
    const count = conditions.text.length.minU(list.text.length);
    const indexAt = (step: I32): I32 => (isReversed ? count.sub(step).sub(1) : step);
    const sources = scope.allocate(count.shl(2)).pointer("i32");
    const latest = fn.variable(indexAt(fn.i32(0)));
    fn.forEachRow(count, (step) => {
      const index = indexAt(step);
      latest.set(conditions.element(index).isTrue().select(index, latest.get()));
      sources.set(index, latest.get());
    });
    return rearranged(scope, list, count, (place) => sources.get(place));
  });

const splitting = (isAfter: boolean) => (site: CallSite, array: Argument, results: Argument) =>
  testing(site, array, results, types.Array(bare(array.type)), (scope, list, conditions) => {
    const { fn } = scope;
    const count = conditions.text.length.minU(list.text.length);
    const parts = new ListWriter(scope, bare(list.type), count);
    const start = fn.variable(fn.i32(0));
    fn.forRange(1, count.add(1), (end) => {
      const isCut = fn.choose(
        end.eq(count),
        () => fn.i32(1),
        () => conditions.element(end.sub(Number(isAfter))).isTrue(),
      );
      fn.when(isCut, () => {
        const part = new Text(list.text.address.add(start.get()), end.sub(start.get()));
        parts.push(new SqlValue(list.type, part, fn.i32(0), list.children));
        start.set(end);
      });
    });
    return parts.finish();
  });

function zippedUnaligned(site: CallSite, ...arrays: Argument[]): Argument {
  const { compose } = site;
  const longest = compose.call("greatest", ...arrays.map((array) => compose.call("length", array)));
  return mapped(site, [compose.call("generate_series", compose.literal(1), longest)], (position) =>
    compose.call("tuple", ...arrays.map((array) => compose.call("arrayElementOrNull", array, position))),
  );
}

const noTuples = ({ compose }: CallSite): Argument => compose.constant(types.Array(types.Tuple([])), []);

export const higherOrderFunctions = (): ScalarFunction[] => [
  scalar(
    "arrayMap list_transform list_apply array_transform array_apply",
    "The lambda's result for each element. Several arrays of one length give it several parameters.",
    ["(x, y) -> x * y, [1, 2], [10, 20]", "[10,40]"],
    { takes: ["any", "any", "any*"], lambda: (site, count) => parameterTypes(site, site.args, count), bind: bindMap },
  ),
  higherOrder(
    "arrayFilter list_filter array_filter",
    "The elements for which the lambda is true.",
    ["x -> x > 1, [1, 2, 3]", "[2,3]"],
    kept,
  ),
  higherOrder(
    "arrayExists",
    "Whether the lambda is true for any element.",
    ["x -> x > 1, [1, 2]", "true"],
    counting(truthType, (count) => Integer.ofFlag(count.ne(0))),
  ),
  higherOrder(
    "arrayAll",
    "Whether the lambda is true for every element.",
    ["x -> x > 1, [1, 2]", "false"],
    counting(truthType, (count, length) => Integer.ofFlag(count.eq(length))),
  ),
  higherOrder(
    "arrayCount",
    "For how many elements the lambda is true.",
    ["x -> x > 1, [1, 2, 3]", "2"],
    counting(() => types.UInt32, asLength),
  ),
  ...finders("First", ["20", "2"]),
  ...finders("Last", ["30", "3"]),
  higherOrder(
    "arrayFill",
    "Replaces each element for which the lambda is false by the one before it.",
    ["x -> x > 0, [1, 0, 3, 0]", "[1,1,3,3]"],
    filling(false),
  ),
  higherOrder(
    "arrayReverseFill",
    "Replaces each element for which the lambda is false by the one after it.",
    ["x -> x > 0, [1, 0, 3, 0]", "[1,3,3,0]"],
    filling(true),
  ),
  higherOrder(
    "arraySplit",
    "Cuts an array before each element for which the lambda is true.",
    ["x -> x = 2, [1, 2, 3]", "[[1],[2,3]]"],
    splitting(false),
  ),
  higherOrder(
    "arrayReverseSplit",
    "Cuts an array after each element for which the lambda is true.",
    ["x -> x = 2, [1, 2, 3]", "[[1,2],[3]]"],
    splitting(true),
  ),
  scalar(
    "arrayFold",
    "Starts from the last argument, and combines it with each element in turn.",
    ["(total, x) -> total * 10 + x, [1, 2, 3], 0", "123"],
    {
      takes: ["any", "any", "any", "any*"],
      traits: OWN_NULLS,
      lambda: (site) => foldParameters(site, site.args),
      bind: bindFold,
    },
  ),
  scalar(
    "list_reduce array_reduce",
    "As `arrayFold`, starting from the first element unless a value is given.",
    ["[1, 2, 3], (total, x) -> total + x", "6"],
    {
      takes: ["any", "any", "any?"],
      lambda: (site) => {
        checkArrays(site, site.args.slice(0, 1));
        const [array, first = site.compose.call("arrayElement", array, site.compose.literal(1))] = site.args;
        return foldParameters(site, [array, first]);
      },
      expand: (site) => {
        const { compose } = site;
        const [lambda, [array, first]] = [requiredLambda(site), besidesLambda(site)];
        if (first) return compose.call("arrayFold", lambda, array, first);
        const head = compose.call("arrayElement", array, compose.literal(1));
        return compose.call("arrayFold", lambda, compose.call("arrayPopFront", array), head);
      },
    },
  ),
  scalar("arrayZip", "Tuples of the elements at each position of arrays of one length.", ["[1], ['a']", "[(1,'a')]"], {
    takes: ["array*"],
    expand: (site, ...arrays) =>
      arrays.length ? mapped(site, arrays, (...elements) => site.compose.call("tuple", ...elements)) : noTuples(site),
  }),
  scalar(
    "arrayZipUnaligned list_zip",
    "As `arrayZip`, filling up shorter arrays with NULL.",
    ["[1, 2], ['a']", "[(1,'a'),(2,NULL)]"],
    {
      takes: ["array*"],
      expand: (site, ...arrays) => (arrays.length ? zippedUnaligned(site, ...arrays) : noTuples(site)),
    },
  ),
];

/** Arithmetic along an array. NULL elements are passed over. */
import { fail } from "../../../common/errors.js";
import type { Variable } from "../../../kernels/builder.js";
import { Integer } from "../../../kernels/integer.js";
import { forEachElement, ListWriter } from "../../../kernels/lists.js";
import type { F64, I32 } from "../../../kernels/numbers.js";
import { integerVariable } from "../../../kernels/outcome.js";
import { SqlValue, selectScalar, zeroScalar } from "../../../kernels/sql-value.js";
import { isNumeric, isTemporal, rangeOf } from "../../../types/common-type.js";
import { bare, type DataType, type IntegerBits, intType, scaleOf, typeName, types } from "../../../types/data-type.js";
import type { Argument, CallSite, EmitScope, ScalarFunction } from "../../definition.js";
import { elementOf, isStandard } from "../arguments.js";
import { emitOrder } from "../comparison.js";
import { asFloat, bitsOf, fit, isSigned, widened } from "../numbers/numeric.js";
import { asLength } from "../strings/text.js";
import { higherOrder, mapped } from "./lambdas.js";

/** No list has more elements than the arena has bytes. */
const MOST_TERMS = 2n ** 32n;

function numberType(site: CallSite, array: Argument, isAllowed = isNumeric): DataType {
  const type = bare(elementOf(array));
  if (type.kind === "Nothing") return types.UInt8;
  if (isAllowed(type)) return type;
  fail("ILLEGAL_TYPE_OF_ARGUMENT", `Function ${site.name} needs numbers, not values of ${typeName(type)}`);
}

function sumType(element: DataType): DataType {
  if (element.kind === "Float") return types.Float64;
  if (element.kind === "Decimal") return types.Decimal(38, element.scale);
  return intType(Math.max(64, bitsOf(element)) as IntegerBits, isSigned(element));
}

/** An exact total, in as few limbs as the bounds of the elements allow. */
class RunningSum {
  private readonly total: Variable<Integer> | Variable<F64>;

  constructor({ isNull: { fn }, children: [elements] }: SqlValue) {
    if (elements.type.kind === "Float") {
      this.total = fn.variable(fn.f64(0));
    } else {
      const { min, max } = elements.range ?? rangeOf(elements.type);
      const range = { min: min < 0n ? min * MOST_TERMS : 0n, max: max > 0n ? max * MOST_TERMS : 0n };
      this.total = integerVariable(Integer.constant(fn, 0), range);
    }
  }

  /** Adds an element, and with `floor` goes no lower than that. */
  add({ type, scalar, isNull }: SqlValue, floor?: number): void {
    const total = this.total as Variable<Integer>;
    const sum = total.get().add(selectScalar(isNull, zeroScalar(isNull.fn, type), scalar) as Integer);
    total.set(floor === undefined ? sum : sum.max(floor));
  }

  as(site: CallSite, scope: EmitScope, type: DataType): Integer | F64 {
    const total = this.total.get();
    return total instanceof Integer ? fit(scope, site, total, type) : total;
  }

  asFloat(type: DataType, isNull: I32): F64 {
    return asFloat(new SqlValue(type, this.total.get(), isNull));
  }
}

type Reduce = (scope: EmitScope, list: SqlValue, count: I32) => Integer | F64;

/** As with aggregates, no values give NULL under standard semantics. */
function reduced(site: CallSite, array: Argument, result: DataType, reduce: Reduce): Argument {
  const type = { ...result, nullable: isStandard(site) };
  return site.compose.apply(`${site.name}.step`, [array], {
    type,
    costly: true,
    canFail: isStandard(site),
    emit: (scope, [list]) => {
      const { fn } = scope;
      const count = fn.variable(list.text.length);
      if (list.children[0].mayBeNull) forEachElement(list, ({ isNull }) => count.set(count.get().sub(isNull)));
      return new SqlValue(type, reduce(scope, list, count.get()), type.nullable ? count.get().isZero() : fn.i32(0));
    },
  });
}

function sumOf(list: SqlValue): RunningSum {
  const sum = new RunningSum(list);
  forEachElement(list, (element) => sum.add(element));
  return sum;
}

function summed(site: CallSite, _: Argument, array: Argument): Argument {
  const type = sumType(numberType(site, array));
  return reduced(site, array, type, (scope, list) => sumOf(list).as(site, scope, type));
}

function averaged(site: CallSite, _: Argument, array: Argument): Argument {
  const element = numberType(site, array);
  return reduced(site, array, types.Float64, (_scope, list, count) =>
    sumOf(list).asFloat(element, list.isNull).div(count.max(1).toF64()),
  );
}

function multiplied(site: CallSite, _: Argument, array: Argument): Argument {
  numberType(site, array);
  return reduced(site, array, types.Float64, ({ fn }, list, count) => {
    const product = fn.variable(count.ne(0).toF64());
    forEachElement(list, (element) =>
      product.set(product.get().mul(element.isNull.select(fn.f64(1), asFloat(element)))),
    );
    return product.get();
  });
}

const extreme = (direction: 1 | -1) => (site: CallSite, _: Argument, array: Argument) => {
  const position = site.compose.apply(`${site.name}.position`, [array], {
    type: types.UInt32,
    costly: true,
    emit: ({ fn }, [list]) => {
      const best = fn.variable(fn.i32(0));
      forEachElement(list, (element, i) =>
        best.set(emitOrder(site, element, list.element(best.get()), direction).lt(0).select(i, best.get())),
      );
      return asLength(best.get().add(1));
    },
  });
  return site.compose.call("arrayElement", array, position);
};

type Scan = (scope: EmitScope, list: SqlValue, results: ListWriter) => void;

function scanned(site: CallSite, array: Argument, element: DataType, scan: Scan): Argument {
  return site.compose.apply(`${site.name}.step`, [array], {
    type: types.Array(element),
    costly: true,
    canFail: isStandard(site),
    emit: (scope, [list]) => {
      const results = new ListWriter(scope, element, list.text.length);
      scan(scope, list, results);
      return results.finish();
    },
  });
}

const accumulated = (floor?: number) => (site: CallSite, _: Argument, array: Argument) => {
  const type = sumType(numberType(site, array));
  return scanned(site, array, type, (scope, list, results) => {
    const sum = new RunningSum(list);
    forEachElement(list, (element) => {
      sum.add(element, floor);
      results.push(sum.as(site, scope, type));
    });
  });
};

function differenceType(element: DataType): DataType {
  if (element.kind === "Float") return types.Float64;
  if (element.kind === "DateTime64") return types.Decimal(18, scaleOf(element));
  return element.kind === "Decimal" ? element : widened(bitsOf(element), true);
}

function differences(site: CallSite, _: Argument, array: Argument): Argument {
  const type = differenceType(numberType(site, array, (element) => isNumeric(element) || isTemporal(element)));
  if (elementOf(array).nullable) {
    const { compose } = site;
    const before = compose.call(
      "arrayShiftRight",
      array,
      compose.literal(1),
      compose.call("arrayElement", array, compose.literal(1)),
    );
    return mapped(site, [array, before], (x, y) => compose.call("minus", x, y));
  }
  return scanned(site, array, type, (scope, list, results) =>
    forEachElement(list, (element, i) => {
      const before = list.element(i.sub(1).max(0));
      if (type.kind !== "Float") results.push(fit(scope, site, element.integer.sub(before.integer), type));
      else results.push(i.select(element.float.sub(before.float), scope.fn.f64(0)));
    }),
  );
}

const OF_LAMBDA = "of the elements, or of a lambda's results";

export const arraySumFunctions = (): ScalarFunction[] => [
  higherOrder(
    "arraySum list_sum",
    `The sum ${OF_LAMBDA}.`,
    ["@([1, NULL, 2]), @(x -> x * x, [3, 4])", "3\t25"],
    summed,
  ),
  higherOrder("arrayAvg list_avg", `The mean ${OF_LAMBDA}.`, ["[1, 2]", "1.5"], averaged),
  higherOrder("arrayProduct list_product", `The product ${OF_LAMBDA}, as a float.`, ["[2, 3]", "6"], multiplied),
  higherOrder("arrayMin list_min", `The smallest ${OF_LAMBDA}.`, ["['b', NULL, 'a']", "a"], extreme(1)),
  higherOrder("arrayMax list_max", `The largest ${OF_LAMBDA}.`, ["[1, 3, 2]", "3"], extreme(-1)),
  higherOrder("arrayCumSum", `The running sums ${OF_LAMBDA}.`, ["[1, 2, 3]", "[1,3,6]"], accumulated()),
  higherOrder(
    "arrayCumSumNonNegative",
    "As `arrayCumSum`, never going below 0.",
    ["[1, -3, 2]", "[1,0,2]"],
    accumulated(0),
  ),
  higherOrder(
    "arrayDifference",
    "Each element less the one before it, and 0 first.",
    ["[1, 4, 3]", "[0,3,-1]"],
    differences,
  ),
];

import { fail } from "../../common/errors.js";
import { argumentOf } from "../../expressions/binding.js";
import { call, coerce, constant } from "../../expressions/build.js";
import type { Constant, Expression } from "../../expressions/expression.js";
import { evaluateConstant } from "../../expressions/fold.js";
import type { AggregateSite } from "../../functions/aggregate-call.js";
import { isWindowFunction } from "../../functions/window/index.js";
import type { Direction } from "../../kernels/sort/sort.js";
import type { Exclusion, Side } from "../../kernels/window/frames.js";
import type { FrameBound, SortKey, WindowCall } from "../../planner/plan.js";
import { commonType } from "../../types/common-type.js";
import { type DataType, scaleOf, types } from "../../types/data-type.js";
import { powerOfTen } from "../../types/layout.js";

/** A window step as plain data over the positions of its sorted blocks. All it reads is computed before the sort. */

export type Operand = number | Constant;

export type Edge =
  | Readonly<{ by: "partition" | "peers" }>
  | Readonly<{ by: "rows" | "groups"; offset: number }>
  | (Direction & Readonly<{ by: "value"; key: Operand; target: Operand; addend: number | bigint }>);

export type CallShape = Readonly<{
  site: AggregateSite;
  type: DataType;
  args: readonly Operand[];
  filter: Operand | undefined;
  ignoreNulls: boolean | undefined;
  start: Edge;
  end: Edge;
  exclude: Exclusion;
}>;

/** The first `kept` columns are passed on. */
export type WindowShape = Readonly<{
  types: readonly DataType[];
  kept: number;
  partition: readonly number[];
  peers: readonly number[];
  calls: readonly CallShape[];
}>;

type Locate = (expression: Expression) => Operand;

/** More than any two integers differ by. */
const ENDLESS = 2 ** 130;

/** A distance in the units of an integer key. What lies between two of its values is rounded into the frame. */
function wholeUnits({ type, value }: Constant, key: DataType, roundsUp: boolean): bigint {
  if (type.kind === "Float") {
    const units = Math.min((value as number) * 10 ** scaleOf(key), ENDLESS);
    return BigInt(roundsUp ? Math.ceil(units) : Math.floor(units));
  }
  const unit = powerOfTen(scaleOf(type));
  return (BigInt(value as number | bigint) * powerOfTen(scaleOf(key)) + (roundsUp ? unit - 1n : 0n)) / unit;
}

function edgeByValue(
  windowCall: WindowCall,
  order: SortKey,
  side: Side,
  kind: FrameBound["kind"],
  offset: Constant,
  locate: Locate,
): Edge {
  const { conventions } = windowCall;
  const { expression, descending, nullsFirst } = order;
  const adds = (kind === "following") !== descending;
  const edge = { by: "value", descending, nullsFirst } as const;
  if (offset.type.kind === "Interval") {
    // The narrow types could not hold a time before 1970.
    const { type } = expression;
    const wide =
      type.kind === "Date" ? types.Date32 : type.kind === "DateTime" ? types.DateTime64(0, type.timeZone) : type;
    const moved = call(
      adds ? "plus" : "minus",
      [coerce(expression, wide, conventions), offset],
      conventions,
      offset.span,
    );
    const common = commonType([wide, moved.type], conventions);
    const [key, target] = [expression, moved].map((each) => locate(coerce(each, common, conventions)));
    return { key, target, addend: 0n, ...edge };
  }
  const distance =
    expression.type.kind === "Float"
      ? Number(offset.value) / 10 ** scaleOf(offset.type)
      : wholeUnits(offset, expression.type, (side === "start") === (kind === "following"));
  return { key: locate(expression), target: locate(expression), addend: adds ? distance : -distance, ...edge };
}

function edgeOf(windowCall: WindowCall, orderBy: readonly SortKey[], side: Side, locate: Locate): Edge {
  const { unit, [side]: bound } = windowCall.frame;
  if (bound.kind === "currentRow") {
    return unit === "rows" ? { by: "rows", offset: 0 } : { by: orderBy.length > 0 ? "peers" : "partition" };
  }
  if (!("offset" in bound)) return { by: "partition" };
  const offset = constant(bound.offset.type, evaluateConstant(bound.offset), bound.offset.span);
  if (unit === "range") return edgeByValue(windowCall, orderBy[0], side, bound.kind, offset, locate);
  return { by: unit, offset: Number(offset.value) * (bound.kind === "preceding" ? -1 : 1) };
}

/** `locate` gives the position of an expression in the sorted blocks, and has it computed. */
export function shapeOfCall(windowCall: WindowCall, orderBy: readonly SortKey[], locate: Locate): CallShape {
  const { name, parameters, args, conventions, distinct, filter, column, ignoreNulls, frame, span } = windowCall;
  if (isWindowFunction(name) && (distinct || filter)) {
    fail("BAD_ARGUMENTS", `${name} is not an aggregate, so it takes no ${distinct ? "DISTINCT" : "FILTER"}`, { span });
  }
  return {
    site: { name, parameters, args: args.map(argumentOf), conventions, distinct },
    type: column.type,
    args: args.map(locate),
    filter: filter && locate(filter),
    ignoreNulls,
    start: edgeOf(windowCall, orderBy, "start", locate),
    end: edgeOf(windowCall, orderBy, "end", locate),
    exclude: frame.exclude,
  };
}

import { fail } from "../../common/errors.js";
import type { Conventions } from "../../common/settings.js";
import { call, cast, constant } from "../../expressions/build.js";
import type { Constant } from "../../expressions/expression.js";
import { evaluateConstant } from "../../expressions/fold.js";
import type { FillKey } from "../../planner/plan.js";
import { bare, type DataType, isDate, scaleOf, typeName, types } from "../../types/data-type.js";
import { layoutOf, powerOfTen } from "../../types/layout.js";
import { defaultValue, integerValue, type Value } from "../../types/value.js";

/** A float, or the bigint that any other key is stored as. */
export type Point = number | bigint;
type Move = (point: Point) => Point;

const NANOSECONDS: Partial<Record<string, bigint>> = {
  Nanosecond: 1n,
  Microsecond: 10n ** 3n,
  Millisecond: 10n ** 6n,
  Second: 10n ** 9n,
  Minute: 60n * 10n ** 9n,
  Hour: 3600n * 10n ** 9n,
};
const DAYS: Partial<Record<string, bigint>> = { Day: 1n, Week: 7n };

/** A distance in the units that an integer key is stored in; undefined if that depends on the calendar. */
function unitsOf({ type, value }: Constant, key: DataType): bigint | undefined {
  const unit = powerOfTen(scaleOf(key));
  if (type.kind === "Float") return BigInt(Math.round((value as number) * Number(unit)));
  const count = BigInt(value as Point);
  if (type.kind !== "Interval") return (count * unit) / powerOfTen(scaleOf(type));
  const [days, nanoseconds] = [DAYS[type.unit], NANOSECONDS[type.unit]];
  if (isDate(key)) return days ? count * days : nanoseconds && (count * nanoseconds) / (86_400n * 10n ** 9n);
  return nanoseconds && (count * nanoseconds * unit) / 10n ** 9n;
}

/** One key of ORDER BY … WITH FILL: the values that it counts through. */
export class Axis {
  readonly from: Point | undefined;
  readonly to: Point | undefined;
  readonly step: Move;
  /** From a row's value to where the rows added after it must end. */
  readonly stale: Move | undefined;
  private readonly stride: bigint | undefined;

  constructor(
    readonly key: FillKey,
    private readonly type: DataType,
    private readonly conventions: Conventions,
  ) {
    const { from, to, staleness, step = constant(types.Int8, key.descending ? -1 : 1) } = key.fill ?? {};
    [this.from, this.to] = [from, to].map((bound) => bound && this.pointOf(bound.value));
    this.stride = type.kind === "Float" ? undefined : unitsOf(step, type);
    if (this.stride === 0n) {
      fail("INVALID_WITH_FILL_EXPRESSION", `The STEP of WITH FILL is too small for ${typeName(type)}`, step);
    }
    this.step = this.moveBy(step);
    this.stale = staleness && this.moveBy(staleness);
  }

  /** Undefined for what cannot be counted to: NULL, NaN and the infinities. */
  pointOf(value: Value): Point | undefined {
    if (value === null) return undefined;
    if (this.type.kind !== "Float") return BigInt(value as Point);
    return Number.isFinite(value) ? (value as number) : undefined;
  }

  valueOf(point: Point | undefined): Value {
    if (point === undefined) return defaultValue(this.type);
    return typeof point === "number" ? point : integerValue(this.type, point);
  }

  isBefore(a: Point, b: Point): boolean {
    return this.key.descending ? a > b : a < b;
  }

  /** Whether a value that cannot be counted to sorts after all that can. */
  comesLast(value: Value): boolean {
    if (value === null) return !this.key.nullsFirst;
    return (value === Number.NEGATIVE_INFINITY) === this.key.descending;
  }

  /** The next point, unless the type has none or it is not before `limit`. */
  after(point: Point, limit: Point | undefined): Point | undefined {
    const [next, layout] = [this.step(point), layoutOf(this.type)];
    const fits = layout.kind !== "integer" || (layout.range.min <= next && next <= layout.range.max);
    return fits && this.isBefore(point, next) && (limit === undefined || this.isBefore(next, limit)) ? next : undefined;
  }

  /** The last point from `point` on that is not after `target`. */
  skipTo(point: Point, target: Point): Point {
    if (this.stride) return (target as bigint) - (((target as bigint) - (point as bigint)) % this.stride);
    let reached = point;
    for (let next = this.after(point, undefined); next !== undefined && !this.isBefore(target, next); ) {
      reached = next;
      next = this.after(next, undefined);
    }
    return reached;
  }

  private moveBy(distance: Constant): Move {
    const { type, conventions } = this;
    if (type.kind === "Float") {
      const amount = Number(distance.value) / 10 ** scaleOf(distance.type);
      return (point) => (type.bits === 32 ? Math.fround((point as number) + amount) : (point as number) + amount);
    }
    const units = unitsOf(distance, type);
    if (units !== undefined) return (point) => (point as bigint) + units;
    return (point) => {
      const moved = call("plus", [constant(bare(type), this.valueOf(point)), distance], conventions);
      return BigInt(evaluateConstant(cast(moved, bare(type), conventions)) as Point);
    };
  }
}

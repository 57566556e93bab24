import type { DataType } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import { Integer } from "../integer.js";
import { F64, type I32 } from "../numbers.js";
import type { Scalar } from "../sql-value.js";
import type { Text } from "../text.js";
import type { Pick, StateField } from "./accumulator.js";
import { emitExtreme } from "./measure.js";

/** A field that holds a value of the argument at `index`. */
export function fieldFor(type: DataType, index = 0): StateField {
  const { kind } = layoutOf(type);
  if (kind === "integer") return { kind, bounds: (args) => args[index] };
  return { kind: kind === "float" ? "float" : "text" };
}

/** Whether `candidate` is strictly nearer to one end of the order than `kept`. */
export function isBetter(which: "min" | "max", candidate: Scalar, kept: Scalar, nan: "wins" | "loses"): I32 {
  const [low, high] = which === "min" ? [candidate, kept] : [kept, candidate];
  if (low instanceof Integer) return low.lt(high as Integer);
  if (!(low instanceof F64)) return low.compare(high as Text).lt(0);
  return low.lt(high as F64).or(((nan === "wins" ? candidate : kept) as F64).isNaN());
}

export function extreme(which: "min" | "max", type: DataType, nan: "wins" | "loses"): Pick {
  const field = fieldFor(type);
  return {
    key: `${which} ${nan}`,
    fields: [field],
    lift: ([value]) => [value],
    prefersLater: ([earlier], [later]) => isBetter(which, later, earlier, nan),
    reduce: ([input], rows) =>
      field.kind === "integer" && input.width < 16 ? [emitExtreme(which, input, rows)] : undefined,
  };
}

export function firstValue(type: DataType): Pick {
  return {
    key: "first",
    fields: [fieldFor(type)],
    lift: ([value]) => [value],
    prefersLater: ([value]) => (value instanceof Integer || value instanceof F64 ? value : value.length).fn.i32(0),
    reduce: ([input], rows) => [input.read(rows.fn.i32(0)).scalar],
  };
}

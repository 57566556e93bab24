import { type KeyedSharding, keyFamily, shardOf } from "../../catalog/sharding.js";
import { constant } from "../../expressions/build.js";
import { type Column, type Expression, rewriteExpression } from "../../expressions/expression.js";
import { evaluateConstant } from "../../expressions/fold.js";
import { convertedValue } from "../../remote/text-values.js";
import type { DataType } from "../../types/data-type.js";
import { compareValues, type Value } from "../../types/value.js";
import { unwidened } from "../lineage.js";

/** For each comparison, what it is with its sides swapped. */
const MIRRORED = new Map([
  ["equals", "equals"],
  ["less", "greater"],
  ["lessOrEquals", "greaterOrEquals"],
  ["greater", "less"],
  ["greaterOrEquals", "lessOrEquals"],
]);

/** The shards that may have a row which satisfies all the conditions. `column` is that of the key. */
export function shardsFor(
  conditions: readonly Expression[],
  column: Column,
  sharding: KeyedSharding,
  count: number,
): number[] {
  const all = Array.from({ length: count }, (_, shard) => shard);
  const isKey = (side: Expression): boolean => {
    const inner = unwidened(side);
    return inner.kind === "column" && inner.id === column.id;
  };
  const asKey = (value: Value, type: DataType): Value | undefined =>
    keyFamily(type) === keyFamily(column.type) ? convertedValue(value, type, column.type) : undefined;

  function holding(value: Value | undefined): number[] {
    if (value === undefined) return all;
    const key = rewriteExpression(sharding.key, (node) => (node.kind === "column" ? constant(node.type, value) : node));
    return [shardOf(sharding, evaluateConstant(key), count)];
  }

  function compared(name: string, other: Expression): number[] {
    const value = other.kind === "constant" ? asKey(other.value, other.type) : undefined;
    if (value === undefined || value === null) return all;
    if (name === "equals") return holding(value);
    if (sharding.kind !== "range") return all;
    const own = shardOf(sharding, value, count);
    const startsShard = name === "less" && own > 0 && compareValues(sharding.bounds[own - 1], value) === 0;
    return name.startsWith("less") ? all.slice(0, startsShard ? own : own + 1) : all.slice(own);
  }

  function allowedBy(condition: Expression): number[] {
    if (condition.kind !== "call") return all;
    const { name, args } = condition;
    const [left, right] = args;
    if (name === "and") return allowedByAll(args);
    if (name === "or") return args.flatMap(allowedBy);
    if (name === "isNull" && isKey(left) && column.type.nullable) return holding(null);
    if (name === "in" && isKey(left) && right.kind === "constant" && right.type.kind === "Array") {
      const { element } = right.type;
      return ((right.value ?? []) as Value[]).flatMap((value) =>
        holding(value === null ? undefined : asKey(value, element)),
      );
    }
    const mirrored = MIRRORED.get(name);
    if (mirrored && isKey(left)) return compared(name, right);
    return mirrored && isKey(right) ? compared(mirrored, left) : all;
  }

  const allowedByAll = (some: readonly Expression[]): number[] =>
    some.map(allowedBy).reduce((left, allowed) => left.filter((shard) => allowed.includes(shard)), all);
  return allowedByAll(conditions);
}

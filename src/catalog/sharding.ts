/** Which shard has which rows. Shards are counted from 0 here, and from 1 wherever users see them. */
import { crc32 } from "node:zlib";
import { encodeText } from "../common/utf8.js";
import { type Expression, expressionKey } from "../expressions/expression.js";
import { textOf } from "../remote/text-values.js";
import { type DataType, isDate, typeName } from "../types/data-type.js";
import { compareValues, type Value, valueKey } from "../types/value.js";

/** `key` is an expression of the one `column`, whose id in it is 0. It is the bare column, but under `modulo`. */
export type KeyedSharding = Readonly<
  { column: string; key: Expression } & ({ kind: "hash" | "modulo" } | { kind: "range"; bounds: readonly Value[] })
>;

/** With `spread` any row may be anywhere. So too with `unknown`, which takes no inserts. */
export type Sharding = KeyedSharding | Readonly<{ kind: "copied" | "spread" | "unknown" }>;

export const isKeyed = (sharding: Sharding): sharding is KeyedSharding => "key" in sharding;

/** Rows on other servers were placed by this, so it must never change. */
export const hashOf = (text: string): number => crc32(text.isWellFormed() ? text : encodeText(text));

/** `value` is that of the key. */
export function shardOf(sharding: KeyedSharding, value: Value, shards: number): number {
  if (value === null) return 0;
  if (sharding.kind === "range") return sharding.bounds.findLastIndex((bound) => compareValues(bound, value) <= 0) + 1;
  if (sharding.kind === "hash") return hashOf(textOf(value, sharding.key.type)) % shards;
  return Number(BigInt.asUintN(64, BigInt(value as number | bigint)) % BigInt(shards));
}

/** Equal values of types of one family have the same text. */
export const keyFamily = (type: DataType): string =>
  type.kind === "Int" ? "Int" : isDate(type) ? "Date" : typeName({ ...type, nullable: false, lowCardinality: false });

/** Equal for shardings that give equal values of their columns the same shard. */
export function mappingOf(sharding: KeyedSharding): string {
  if (sharding.kind === "modulo") return expressionKey(sharding.key);
  return `${sharding.kind} ${keyFamily(sharding.key.type)} ${"bounds" in sharding ? valueKey(sharding.bounds) : ""}`;
}

export const describeSharding = (sharding: Sharding): string =>
  isKeyed(sharding) ? `${sharding.kind}(${sharding.column})` : sharding.kind === "copied" ? "broadcast" : "random";

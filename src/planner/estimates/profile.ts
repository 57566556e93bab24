import type { ColumnStatistics } from "../../catalog/table.js";
import type { Call, ColumnId, Expression } from "../../expressions/expression.js";
import { type DataType, isDate, scaleOf } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import type { Value } from "../../types/value.js";
import { columnsRead } from "../conditions.js";

/** What the optimizer believes of a column's values. */
export type ColumnProfile = Readonly<{
  /**
   * How many values the column's own conditions allow. Conditions on other columns leave this alone, though fewer
   * values may then occur: a join must know what share of the other side's keys it can meet.
   */
  domain: number;
  /** At most this many of them occur, since a join has matched the column to one that has no more. */
  matched?: number;
  /** It is the least or greatest value of a group of about this many rows. */
  groupRows?: number;
  nullShare: number;
  bytes: number;
  /** On the scale of `position`. */
  min?: number;
  max?: number;
  /** The rows of the table or grouping that the column comes from, before any filter. */
  sourceRows: number;
}>;

/** What the optimizer believes of a step's result. `rows` is finite and at least 1. */
export type Profile = Readonly<{ rows: number; column(id: ColumnId): ColumnProfile | undefined }>;

const SECONDS_IN_A_DAY = 86_400;
const TYPICAL_STRING_BYTES = 24;

/** A value's place on one scale for all numbers and one for all times, so that casts between them do not matter. */
export function position(value: Value | undefined, type: DataType): number | undefined {
  if (typeof value !== "number" && typeof value !== "bigint") return undefined;
  const place = isDate(type) ? Number(value) * SECONDS_IN_A_DAY : Number(value) / 10 ** scaleOf(type);
  return Number.isFinite(place) ? place : undefined;
}

export function bytesOf(type: DataType): number {
  const { kind, width } = layoutOf(type);
  return kind === "integer" || kind === "float" ? width : width + TYPICAL_STRING_BYTES;
}

export function unknownColumn(type: DataType, rows: number): ColumnProfile {
  const domain = type.kind === "Bool" ? 2 : rows;
  return { domain, nullShare: type.nullable ? 0.05 : 0, bytes: bytesOf(type), sourceRows: rows };
}

export function storedColumn(type: DataType, rows: number, known: ColumnStatistics | undefined): ColumnProfile {
  const guess = unknownColumn(type, rows);
  if (!known) return guess;
  const { min, max, nulls, distinct, averageBytes } = known;
  const hasBounds = layoutOf(type).kind === "integer" && min !== undefined && max !== undefined;
  const possible = hasBounds ? Number(max) - Number(min) + 1 : Infinity;
  return {
    domain: Math.max(1, Math.min(distinct ?? guess.domain, possible, rows)),
    nullShare: nulls === undefined ? guess.nullShare : Math.min(1, nulls / rows),
    bytes: averageBytes ?? guess.bytes,
    min: position(min, type),
    max: position(max, type),
    sourceRows: rows,
  };
}

/** Functions whose results are few whatever they are given. */
const MOST_RESULTS = new Map(
  Object.entries({
    toYear: 30,
    toQuarter: 4,
    toMonth: 12,
    toDayOfMonth: 31,
    toDayOfWeek: 7,
    toHour: 24,
    toMinute: 60,
    toSecond: 60,
  }),
);

function yearsOf({ name }: Call, [{ min, max } = {}]: readonly Partial<ColumnProfile>[]): number | undefined {
  const isBounded = name === "toYear" && min !== undefined && max !== undefined;
  return isBounded ? 1 + Math.round((max - min) / (365 * SECONDS_IN_A_DAY)) : undefined;
}

export function profileOfExpression(expression: Expression, input: Profile): ColumnProfile {
  const guess = unknownColumn(expression.type, input.rows);
  if (expression.kind === "column") {
    const known = input.column(expression.id);
    // Of a group's extreme nothing else is known, so the guess follows the rows that are left.
    return known?.groupRows ? { ...guess, groupRows: known.groupRows } : (known ?? guess);
  }
  if (expression.kind !== "call") return { ...guess, domain: 1, nullShare: 0 };
  const { name, args } = expression;
  if (name === "CAST") return { ...profileOfExpression(args[0], input), bytes: guess.bytes };
  const sources = columnsRead(expression).map((id) => input.column(id) ?? guess);
  const last = args.at(-1);
  const modulus = name === "modulo" && last?.kind === "constant" ? Math.abs(Number(last.value)) : 0;
  const most =
    expression.type.kind === "Bool"
      ? 2
      : (yearsOf(expression, sources) ?? MOST_RESULTS.get(name) ?? (modulus || Infinity));
  const sourceRows = Math.max(input.rows, ...sources.map((source) => source.sourceRows));
  const combinations = sources.length > 0 ? sources.reduce((product, { domain }) => product * domain, 1) : input.rows;
  return { ...guess, domain: Math.min(most, combinations, sourceRows), sourceRows };
}

/** How many different values turn up among `rows` that are drawn at random from `domain`. */
export const valuesSeen = (domain: number, rows: number): number => Math.max(1, -domain * Math.expm1(-rows / domain));

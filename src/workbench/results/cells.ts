import type { ResultColumn } from "../../engine/api.js";
import type { Cell } from "../server.js";

const bareType = ({ type }: ResultColumn): string => type.replace(/^((Nullable|LowCardinality)\()+/, "");

export const isNumeric = (column: ResultColumn): boolean => /^(U?Int\d|Float|Decimal)/.test(bareType(column));
export const isTime = (column: ResultColumn): boolean => bareType(column).startsWith("Date");

/** JSON in which a long integer keeps all its digits. */
export function jsonOf(cell: Cell): string {
  if (typeof cell === "bigint") return String(cell);
  if (Array.isArray(cell)) return `[${cell.map(jsonOf).join(",")}]`;
  if (typeof cell !== "object" || cell === null) return JSON.stringify(cell ?? null);
  const entries = cell instanceof Map ? [...cell] : Object.entries(cell);
  return `{${entries.map(([key, item]) => `${JSON.stringify(String(key))}:${jsonOf(item)}`).join(",")}}`;
}

export const textOf = (cell: Cell): string =>
  cell === null ? "NULL" : typeof cell === "object" ? jsonOf(cell) : String(cell);

/** Numbers and names as a reader wants them. */
import { counted, formatBytes, formatCount } from "../common/units.js";
import type { Facts } from "./facts.js";

export { counted, formatCount };

export const formatMs = (ms: number): string =>
  ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms >= 100 ? 0 : ms >= 10 ? 1 : 2)} ms`;

export function formatShare(part: number, whole: number): string {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  return percent > 0 && percent < 1 ? `${Number(percent.toPrecision(1))}%` : `${Math.round(percent)}%`;
}

/** `rowsRemovedByFilter` as "Rows removed by filter". */
export const spelledOut = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replace(/^./, (letter) => letter.toUpperCase());

export function formatDetail(name: string, value: number | string): string {
  if (typeof value === "string") return value;
  if (name.endsWith("Bytes")) return formatBytes(value);
  return name.endsWith("Ms") ? formatMs(value) : formatCount(value);
}

export const joined = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(" ");

export type Fact = Exclude<Facts[keyof Facts], undefined>;

/** The facts that say something. */
export function statedFacts(facts: Facts): [name: keyof Facts, value: Fact][] {
  const isStated = (value: unknown): boolean =>
    Array.isArray(value) ? value.length > 0 : value !== undefined && value !== null && value !== Infinity;
  return Object.entries(facts).filter(([, value]) => isStated(value)) as [keyof Facts, Fact][];
}

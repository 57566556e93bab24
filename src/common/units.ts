const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(1, Math.abs(bytes))) / 10), BYTE_UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(2)} ${BYTE_UNITS[power]}`;
}

/** `toLocaleString` would load the locale's data, which costs a first query more than planning it does. */
export function formatCount(count: number): string {
  if (!Number.isFinite(count)) return Number.isNaN(count) ? "NaN" : "∞";
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

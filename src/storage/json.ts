/** JSON that keeps bigints, NaN, the infinities and -0, each as an object with one tagged field. */

function replace(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return { $integer: String(value) };
  if (typeof value !== "number") return value;
  if (Object.is(value, -0)) return { $float: "-0" };
  return Number.isFinite(value) ? value : { $float: String(value) };
}

function revive(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if ("$integer" in value) return BigInt(value.$integer as string);
  return "$float" in value ? Number(value.$float) : value;
}

export const toJson = (value: unknown): string => JSON.stringify(value, replace);

export const fromJson = <T>(text: string): T => JSON.parse(text, text.includes('{"$') ? revive : undefined);

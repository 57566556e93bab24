import { powerOfTen } from "./layout.js";
import type { ParseOptions } from "./parse-value.js";

const NUMERAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const SPECIAL_FLOAT = /^([+-]?)(?:(nan)|inf|infinity)$/i;

/** More digits than any integer or decimal type holds. */
const MOST_DIGITS = 80;

/** A float tells apart all numbers of this many digits, and prints with at most that many. */
export const EXACT_FLOAT_DIGITS = 15;
export const PRINTED_FLOAT_DIGITS = 17;

export type Numeral = Readonly<{ sign: string; whole: string; fraction?: string; exponent?: string }>;

/** Blanks between thousands count only before a fraction, since telephone numbers have them too. */
const GROUPED = {
  ".": /^-?[1-9]\d{0,2}(?:([,'\u2019\u00a0\u202f])\d{3}(?:\1\d{3})*(?:\.\d+)?|(?: \d{3})+\.\d+)$/,
  ",": /^-?[1-9]\d{0,2}(?:([.'\u2019\u00a0\u202f])\d{3}(?:\1\d{3})*(?:,\d+)?|(?: \d{3})+,\d+)$/,
};
/** Accountants' negative numbers, (1.50) and 1.50-. A bare (1) is more likely a footnote. */
const ACCOUNTING = /^\((\d+[.,][\d.,]+)\)$|^(\d+[.,][\d.,]+)-$/;
const FULL_WIDTH_OFFSET = 0xfee0;

/** The sign stands at either end, or inside a minus sign or an accountant's parentheses. */
export function withoutCurrency(text: string, currency: string | undefined): string {
  const at = currency ? text.indexOf(currency) : -1;
  if (!currency || at < 0) return text;
  const [before, after] = [text.slice(0, at).trim(), text.slice(at + currency.length).trim()];
  return /^[-(\u2212]?$/.test(before) || /^\)?$/.test(after) ? before + after : text;
}

/** A number as a spreadsheet shows it, as a program would write it. Other text comes back as no number. */
export function plainNumeral(shown: string, { decimalMark: mark, currency }: ParseOptions): string {
  const amount = withoutCurrency(shown, currency);
  if (!mark) return amount;
  const text = amount
    .replace(/[\uff0b-\uff19]/g, (wide) => String.fromCharCode(wide.charCodeAt(0) - FULL_WIDTH_OFFSET))
    .replace("\u2212", "-")
    .replace(ACCOUNTING, "-$1$2");
  if (GROUPED[mark].test(text)) return text.replace(/[^\d-]/g, (found) => (found === mark ? "." : ""));
  if (mark === ".") return text;
  return text.includes(".") || /^,|,$/.test(text) ? "" : text.replace(",", ".");
}

export function splitNumeral(text: string, { mode }: ParseOptions): Numeral | undefined {
  const [found, sign, whole, fraction, exponent] = NUMERAL.exec(text) ?? [];
  if (found === undefined) return undefined;
  const mayBeIdentifier = /^0./.test(whole) || (sign === "+" && fraction === undefined);
  return mode === "inferred" && mayBeIdentifier ? undefined : { sign, whole, fraction, exponent };
}

/** The number times ten to the `scale`. Without a scale it is an integer, which has fewer spellings. */
export function parseScaled(text: string, scale: number | undefined, options: ParseOptions): bigint | undefined {
  const { mode } = options;
  const numeral = splitNumeral(text, options);
  if (!numeral) return undefined;
  const { sign, whole, fraction = "", exponent = "0" } = numeral;
  const isPlain = numeral.fraction === undefined && numeral.exponent === undefined;
  if (scale === undefined && !isPlain && (mode === "clickhouse" || mode === "inferred")) return undefined;
  const digits = (whole + fraction).replace(/^0+/, "");
  if (!digits) return 0n;
  const kept = digits.length - fraction.length + Number(exponent) + (scale ?? 0);
  if (kept > MOST_DIGITS) return undefined;
  const excess = kept < 0 ? `0${digits}` : digits.slice(kept);
  if ((mode === "lossless" || mode === "inferred") && /[1-9]/.test(excess)) return undefined;
  const truncated = kept > 0 ? BigInt(digits.slice(0, kept).padEnd(kept, "0")) : 0n;
  const magnitude = mode === "standard" && excess[0] >= "5" ? truncated + 1n : truncated;
  return sign === "-" ? -magnitude : magnitude;
}

/** Whether a Float64 keeps all that the numeral says. One with an exponent was a float when it was written. */
function fitsFloat({ whole, fraction = "", exponent }: Numeral): boolean {
  if (exponent !== undefined) return true;
  if (!/[1-9]/.test(fraction)) return Number.isSafeInteger(Number(whole));
  const digits = whole + fraction;
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return whole.length <= EXACT_FLOAT_DIGITS && end - digits.search(/[1-9]/) <= PRINTED_FLOAT_DIGITS;
}

/** Rounding twice goes wrong only where the Float64 lies halfway between two Float32s. Then the digits decide. */
function nearestFloat32(double: number, { whole, fraction = "", exponent = "0" }: Numeral): number {
  const near = Math.fround(double);
  const other = 2 * double - near;
  if (near === double || !Number.isFinite(near) || Math.fround(other) !== other) return near;
  const power = Number(exponent) - fraction.length;
  const written = (BigInt(whole + fraction) * powerOfTen(Math.max(power, 0))) << 150n;
  const halfway = BigInt(Math.abs(double) * 2 ** 150) * powerOfTen(Math.max(-power, 0));
  if (written === halfway) return near;
  return written > halfway === Math.abs(other) > Math.abs(near) ? other : near;
}

export function parseFloatText(text: string, bits: 32 | 64, options: ParseOptions): number | undefined {
  const numeral = splitNumeral(text, options);
  if (!numeral) {
    const [found, sign, isNan] = SPECIAL_FLOAT.exec(text) ?? [];
    if (found === undefined) return undefined;
    return isNan ? Number.NaN : sign === "-" ? -Infinity : Infinity;
  }
  const value = bits === 32 ? nearestFloat32(Number(text), numeral) : Number(text);
  if (options.mode === "clickhouse") return value;
  if (!Number.isFinite(value)) return undefined;
  if (options.mode !== "inferred") return value;
  const vanished = value === 0 && /[1-9]/.test(numeral.whole + (numeral.fraction ?? ""));
  return fitsFloat(numeral) && !vanished ? value : undefined;
}

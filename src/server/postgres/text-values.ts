/** Values as PostgreSQL spells them. */
import { timeZoneNamed } from "../../common/time-zone.js";
import { encodeText } from "../../common/utf8.js";
import { type DataType, type DateTime64Type, type DateTimeType, isNested, scaleOf } from "../../types/data-type.js";
import { formatFloat, formatValue, shownZone, type TextStyle } from "../../types/format-value.js";
import { formatJson } from "../../types/json-value.js";
import { powerOfTen } from "../../types/layout.js";
import type { Value } from "../../types/value.js";
import { pgTypeOf } from "./types.js";

/** For a value that is not NULL. */
export type Speller = (value: Value) => string;

const twoDigits = (number: number): string => String(Math.floor(number)).padStart(2, "0");

function offsetText(seconds: number): string {
  const size = Math.abs(seconds);
  const parts = `${twoDigits(size / 3600)}:${twoDigits((size / 60) % 60)}:${twoDigits(size % 60)}`;
  return (seconds < 0 ? "-" : "+") + parts.replace(/(:00)+$/, "");
}

function timestampSpeller(type: DateTimeType | DateTime64Type, style: TextStyle): Speller {
  const zoneName = shownZone(type, style);
  if (zoneName === "UTC") return (value) => `${formatValue(value, type, style)}+00`;
  const [zone, perSecond] = [timeZoneNamed(zoneName), powerOfTen(scaleOf(type))];
  return (value) => {
    const ticks = BigInt(value as bigint);
    const second = Number(ticks / perSecond) - Number(ticks % perSecond < 0n);
    return formatValue(value, type, style) + offsetText(zone.toLocal(second) - second);
  };
}

const quotedElement = (text: string): string =>
  /^$|^null$|[\s{},"\\]/i.test(text) ? `"${text.replace(/["\\]/g, "\\$&")}"` : text;

export const arrayText = (elements: readonly (string | null)[]): string =>
  `{${elements.map((element) => (element === null ? "NULL" : quotedElement(element)))}}`;

export function spellerOf(type: DataType, timeZone: string): Speller {
  const style: TextStyle = { timeZone, decimalZeros: true, timestamps: "trimmed" };
  if (type.kind === "Array" && pgTypeOf(type).element) {
    const spell = spellerOf(type.element, timeZone);
    return (value) => arrayText((value as Value[]).map((element) => (element === null ? null : spell(element))));
  }
  if (isNested(type)) return (value) => formatJson(value, type, { decimalZeros: true, timestamps: "iso" });
  switch (type.kind) {
    case "Int":
    case "String":
      return String;
    case "Bool":
      return (value) => (value ? "t" : "f");
    case "Float":
      return (value) => (Number.isFinite(value) ? formatFloat(value as number, type.bits) : String(value));
    case "DateTime":
    case "DateTime64":
      return timestampSpeller(type, style);
    case "AggregateFunction":
      return (value) => `\\x${encodeText(value as string).toString("hex")}`;
    default:
      return (value) => formatValue(value, type, style);
  }
}

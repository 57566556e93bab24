/** The bit functions on strings, whose first byte is the highest, and on the bits of floats. */
import { fail } from "../../../common/errors.js";
import { bare, fixedBytesOf, types } from "../../../types/data-type.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { expect, isText } from "../arguments.js";
import { OWN_NULLS, sameAs, scalar } from "../define.js";
import { MOST_STRING_BYTES } from "../strings/text.js";
import { reinterpreted } from "./raw.js";

/** `size` bytes from a bit on, which counts from 0 and may lie outside. */
function bitsFrom(bytes: Buffer, first: number, size: number): Uint8Array {
  if (size > MOST_STRING_BYTES) fail("TOO_LARGE_STRING_SIZE", "The resulting string would be longer than 1 GiB");
  const [start, shift] = [Math.floor(first / 8), first & 7];
  return new Uint8Array(size).map(
    (_, i) => ((bytes[start + i] ?? 0) << shift) | ((bytes[start + i + 1] ?? 0) >> (8 - shift)),
  );
}

function bindShift(site: CallSite, sign: 1 | -1): ScalarBinding {
  expect(site, "a string", "an integer");
  const type = fixedBytesOf(site.args[0].type) ? bare(site.args[0].type) : types.String;
  const evaluate = (bytes: Buffer, given: number | bigint): Uint8Array => {
    const count = Number(given);
    if (count < 0) fail("ARGUMENT_OUT_OF_BOUND", "The count of a shift cannot be negative");
    if (fixedBytesOf(type)) return bitsFrom(bytes, sign * count, bytes.length);
    if (count >= 8 * bytes.length) return new Uint8Array();
    const added = sign > 0 ? Math.ceil(count / 8) : -Math.floor(count / 8);
    return bitsFrom(bytes, sign * count - 8 * added, bytes.length + added);
  };
  return { type, canFail: true, onBytes: true, evaluate };
}

const BYTEWISE: Readonly<Record<string, (a: number, b: number) => number>> = {
  bitAnd: (a, b) => a & b,
  bitOr: (a, b) => a | b,
  bitXor: (a, b) => a ^ b,
  bitNot: (a) => ~a,
};

function bindOnText(site: CallSite): ScalarBinding {
  const { name, args } = site;
  if (name.startsWith("bitShift")) return bindShift(site, name.endsWith("Left") ? 1 : -1);
  expect(site, "a string");
  if (name === "bitCount") {
    const ones = (byte: number): number => byte && 1 + ones(byte & (byte - 1));
    return {
      type: types.UInt64,
      onBytes: true,
      evaluate: (bytes: Buffer) => BigInt(bytes.reduce((sum, byte) => sum + ones(byte), 0)),
    };
  }
  const evaluate = (a: Buffer, b = a): Uint8Array =>
    a.length === b.length
      ? a.map((byte, i) => BYTEWISE[name](byte, b[i]))
      : fail("BAD_ARGUMENTS", `The strings of ${name} must be equally long`);
  const size = Math.min(...args.map(({ type }) => fixedBytesOf(type)));
  return { type: size ? types.FixedString(size) : types.String, canFail: true, onBytes: true, evaluate };
}

export const alsoOnBytes = (definition: ScalarFunction): ScalarFunction => ({
  ...definition,
  bind: (site) => {
    const [{ type }] = site.args;
    if (type.kind !== "Float" || site.args.length > 1) return isText(type) ? bindOnText(site) : definition.bind(site);
    const result = site.compose.call(
      site.name,
      reinterpreted(site, site.args[0], type.bits === 32 ? types.UInt32 : types.UInt64),
    );
    return sameAs(site.name === "bitNot" ? reinterpreted(site, result, bare(type)) : result);
  },
});

function slice(bytes: Buffer | null, from: number | null, length?: number | null): Uint8Array | null {
  if (!bytes) return null;
  const [total, position] = [8 * bytes.length, from ?? 1];
  const start = position < 0 ? total + position : position === 0 ? total : position - 1;
  const end = Math.min(total, (length ?? total) < 0 ? total + (length ?? 0) : start + (length ?? 2 ** 53));
  const count = Math.max(0, end - Math.max(0, start));
  const part = bitsFrom(bytes, Math.max(0, start), Math.ceil(count / 8));
  if (count % 8) part[part.length - 1] &= 0xff00 >> (count % 8);
  return part;
}

export const bitSlice = (): ScalarFunction =>
  scalar(
    "bitSlice",
    "As `substring`, in bits. The last byte is filled up with zeros.",
    ["bin(@('ab', 2, 9))", "1100001010000000"],
    {
      takes: ["string", "count", "count?"],
      traits: OWN_NULLS,
      gives: ({ args }) => ({ ...types.String, nullable: args[0].type.nullable }),
      onBytes: true,
      evaluate: slice,
    },
  );

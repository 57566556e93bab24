/** Bytes written in digits and letters, and read back. */
import { fail } from "../../../common/errors.js";
import { paddedWord, swapBytes } from "../../../kernels/hashes/words.js";
import { lookupTable } from "../../../kernels/lookup-table.js";
import type { I32 } from "../../../kernels/numbers.js";
import { ascii } from "../../../kernels/parse-number.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { isNested, scaleOf, types } from "../../../types/data-type.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantText, isText, wrongArgument } from "../arguments.js";
import { type Sample, scalar } from "../define.js";
import type { Checked } from "../numbers/numeric.js";
import { asLength, checkedSize, firstBytes, spanning } from "../strings/text.js";
import { rawBytes, rawWidth, textOfWords } from "./raw.js";

const INVALID = 0xff;

/** An encoding in which each digit stands for the same number of bits. */
class Radix {
  private readonly bits: number;
  /** The fewest whole bytes that make whole digits. */
  private readonly groupBytes: number;
  private readonly table: () => number;

  constructor(
    private readonly digits: string,
    private readonly isPadded = false,
  ) {
    this.bits = Math.log2(digits.length);
    this.groupBytes = [1, 3, 5].find((bytes) => (8 * bytes) % this.bits === 0) ?? 1;
    // The value of each byte as a digit, and then the digits.
    this.table = lookupTable(() => {
      const entries = new Uint8Array(256 + digits.length).fill(INVALID);
      for (const spelling of [digits.toLowerCase(), digits.toUpperCase(), digits]) {
        for (const [value, digit] of [...spelling].entries()) entries[ascii(digit)] = value;
      }
      entries.set(Buffer.from(digits), 256);
      return entries;
    });
  }

  encode(scope: EmitScope, bytes: Text): Text {
    const { fn } = scope;
    const { bits, groupBytes } = this;
    const groupDigits = (8 * groupBytes) / bits;
    const size = checkedSize(scope, asLength(bytes.length.add(groupBytes - 1).divU(groupBytes)).mul(groupDigits));
    const start = scope.allocate(size);
    const at = fn.variable(bytes.address);
    const writeGroup = (to: I32): void => {
      const word = swapBytes(paddedWord(spanning(at.get(), bytes.end)));
      for (let i = 0; i < groupDigits; i++) {
        to.store(
          "u8",
          word
            .shrU(64 - bits * (i + 1))
            .toI32()
            .and(2 ** bits - 1)
            .add(this.table())
            .load("u8", 256),
          i,
        );
      }
      at.set(at.get().add(groupBytes));
    };
    const writeSixteen = (to: I32): void => {
      const [chunk, digits] = [at.get().loadSimd("i8x16"), fn.simdBytes([...Buffer.from(this.digits)])];
      const [high, low] = [chunk.shift("shr_u", 4), chunk.and(fn.splat("i8x16", fn.i32(15)))];
      to.storeSimd(
        digits.swizzle(
          high.shuffle(
            low,
            Array.from({ length: 16 }, (_, i) => (i >> 1) + 16 * (i % 2)),
          ),
        ),
      );
      at.set(at.get().add(8));
    };
    fn.forRange(start, start.add(size), bits === 4 ? writeSixteen : writeGroup, bits === 4 ? 16 : groupDigits);
    if (groupBytes === 1) return new Text(start, size);
    const used = bytes.length
      .toU64()
      .shl(3)
      .add(bits - 1)
      .divU(bits)
      .toI32()
      .minU(size);
    if (this.isPadded) fn.forRange(used, size, (i) => start.add(i).store("u8", ascii("=")));
    return new Text(start, this.isPadded ? size : used);
  }

  /** Digits that make no whole byte are the first bits of a number, but only padding after a longer group. */
  decode(scope: EmitScope, text: Text): Checked<Text> {
    const { fn } = scope;
    const { bits, groupBytes } = this;
    const end = fn.variable(text.end);
    if (groupBytes > 1) {
      const isPadding = (): I32 =>
        end
          .get()
          .gtU(text.address)
          .and(end.get().sub(1).load("u8").eq(ascii("=")));
      fn.while(isPadding, () => end.set(end.get().sub(1)));
    }
    const start = scope.allocate(text.length);
    const [to, word, seen] = [start, fn.i32(0), fn.i32(0)].map((value) => fn.variable(value));
    const held = fn.variable(groupBytes === 1 ? text.length.mul(bits).neg().and(7) : fn.i32(0));
    fn.forRange(text.address, end.get(), (at) => {
      const value = at.load("u8").add(this.table()).load("u8");
      seen.set(seen.get().or(value));
      word.set(
        word
          .get()
          .shl(bits)
          .or(value.and(2 ** bits - 1)),
      );
      const total = held.get().add(bits);
      held.set(total.and(7));
      to.get().store("u8", word.get().shrU(held.get()));
      to.set(to.get().add(total.shrU(3)));
    });
    const isWhole = this.isPadded ? text.length.remU((8 * groupBytes) / bits).isZero() : fn.i32(1);
    return { value: spanning(start, to.get()), ok: seen.get().ne(INVALID).and(held.get().ltU(bits)).and(isWhole) };
  }
}

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const BASE62 = `${LETTERS}${LETTERS.toLowerCase()}0123456789`;
const [BINARY, UPPER_HEX] = [new Radix("01"), new Radix("0123456789ABCDEF")];
export const LOWER_HEX = new Radix("0123456789abcdef");

/** A whole number has its highest byte first, and no zero bytes before that. */
function shownBytes(value: SqlValue): Text {
  const { type, integer } = value;
  if (isText(type) || type.kind === "Float" || type.kind === "Decimal" || scaleOf(type) > 0) return rawBytes(value);
  const width = rawWidth(type);
  const words = integer
    .wrap(8 * width, false)
    .extend(Math.ceil(width / 8))
    .reverse();
  const all = textOfWords(words.map(swapBytes));
  const zeros = words.reduceRight(
    (rest, word) => word.isZero().select(rest.add(64), word.leadingZeros()),
    integer.fn.i64(0),
  );
  const keepsZeros = ["UUID", "IPv4", "IPv6"].includes(type.kind);
  const skipped = keepsZeros ? all.length.sub(width) : zeros.toI32().shrU(3).minU(all.length.sub(1));
  return spanning(all.address.add(skipped), all.end);
}

function bindDigits(site: CallSite, radix: Radix): ScalarBinding {
  if (isNested(site.args[0].type)) wrongArgument(site, 0, "a number, a date or a string");
  return { type: types.String, costly: true, emit: (scope, [value]) => radix.encode(scope, shownBytes(value)) };
}

const decoder = (
  names: string,
  summary: string,
  sample: Sample,
  radix: Radix,
  onFailure: "error" | "empty",
): ScalarFunction =>
  scalar(names, summary, sample, {
    takes: ["string"],
    bind: (site) => ({
      type: types.String,
      costly: true,
      canFail: onFailure === "error",
      emit: (scope, [{ text }]) => {
        const { value, ok } = radix.decode(scope, text);
        if (onFailure === "error")
          scope.failIf(ok.not(), "INCORRECT_DATA", `Function ${site.name} cannot decode '{}'`, text);
        return firstBytes(value, ok.select(value.length, scope.fn.i32(0)));
      },
    }),
  });

const capitalized = (name: string): string => name[0].toUpperCase() + name.slice(1);

function radixFamily(name: string, encoded: string, radix: Radix, aliases = ["", ""]): ScalarFunction[] {
  return [
    scalar(`${name}Encode${aliases[0]}`, `Bytes in the ${name} of RFC 4648.`, ["'a?>b'", encoded], {
      takes: ["string"],
      bind: (site) => bindDigits(site, radix),
    }),
    decoder(
      `${name}Decode${aliases[1]}`,
      `The bytes that ${name} stands for.`,
      [`'${encoded}'`, "a?>b"],
      radix,
      "error",
    ),
    decoder(
      `try${capitalized(name)}Decode`,
      `As \`${name}Decode\`, but other text gives an empty string.`,
      ["'!'", ""],
      radix,
      "empty",
    ),
  ];
}

const BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
/** The work grows with the square of the length. */
const MOST_BASE58_BYTES = 10_000;

/** Digits in one base as digits in another, with as many zeros before them. */
function rebased(digits: ArrayLike<number>, from: number, to: number): number[] {
  if (digits.length > MOST_BASE58_BYTES) fail("TOO_LARGE_STRING_SIZE", "Base58 is for at most 10,000 bytes");
  const result: number[] = [];
  let zeros = 0;
  for (let i = 0; i < digits.length; i++) {
    let carry = digits[i];
    if (carry === 0 && result.length === 0) zeros++;
    for (let place = 0; place < result.length || carry > 0; place++) {
      carry += (result[place] ?? 0) * from;
      result[place] = carry % to;
      carry = Math.floor(carry / to);
    }
  }
  return [...new Array<number>(zeros).fill(0), ...result.reverse()];
}

function fromBase58(text: Buffer): Uint8Array | undefined {
  const digits = Array.from(text, (byte) => BASE58.indexOf(String.fromCharCode(byte)));
  return digits.includes(-1) ? undefined : Uint8Array.from(rebased(digits, 58, 256));
}

const onBytes = (
  name: string,
  summary: string,
  sample: Sample,
  evaluate: (bytes: Buffer) => Uint8Array,
): ScalarFunction => scalar(name, summary, sample, { takes: ["string"], gives: types.String, onBytes: true, evaluate });

function byFormat(site: CallSite, value: Argument, functions: Readonly<Record<string, string>>): Argument {
  const format = constantText(site, 1)?.toLowerCase();
  if (format === undefined) return value;
  if (!Object.hasOwn(functions, format))
    fail("BAD_ARGUMENTS", `Unknown encoding '${format}'`, { hint: "use hex or base64" });
  return site.compose.call(functions[format], value);
}

export const encodingFunctions = (): ScalarFunction[] => [
  scalar("hex", "A string's bytes, or a number, in hexadecimal digits.", ["@('a'), @(1000)", "61\t03E8"], {
    takes: ["any"],
    bind: (site) => bindDigits(site, UPPER_HEX),
  }),
  scalar("to_hex", "As `hex`, in small letters, and a number without zeros before it.", ["1000", "3e8"], {
    takes: ["any"],
    bind: (site) => ({
      ...bindDigits(site, LOWER_HEX),
      emit: (scope, [value]) => {
        const { address, end } = LOWER_HEX.encode(scope, shownBytes(value));
        return spanning(isText(value.type) ? address : address.add(address.load("u8").eq(ascii("0"))), end);
      },
    }),
  }),
  scalar("bin", "A string's bytes, or a number, in binary digits.", ["5", "00000101"], {
    takes: ["any"],
    bind: (site) => bindDigits(site, BINARY),
  }),
  decoder("unhex from_hex", "The bytes that hexadecimal digits stand for.", ["'6162'", "ab"], UPPER_HEX, "error"),
  decoder("unbin from_binary", "The bytes that binary digits stand for.", ["'1100001'", "a"], BINARY, "error"),
  ...radixFamily("base64", "YT8+Yg==", new Radix(`${BASE62}+/`, true), [" to_base64 base64", " from_base64"]),
  ...radixFamily("base64URL", "YT8-Yg", new Radix(`${BASE62}-_`)),
  ...radixFamily("base32", "ME7T4YQ=", new Radix(`${LETTERS}234567`, true)),
  onBytes("base58Encode", "Bytes in Bitcoin's base 58.", ["'a'", "2g"], (bytes) =>
    Uint8Array.from(rebased(bytes, 256, 58), (digit) => BASE58.charCodeAt(digit)),
  ),
  onBytes(
    "base58Decode",
    "The bytes that base 58 stands for.",
    ["'2g'", "a"],
    (text) =>
      fromBase58(text) ?? fail("INCORRECT_DATA", `Function base58Decode cannot decode '${text.subarray(0, 100)}'`),
  ),
  onBytes(
    "tryBase58Decode",
    "As `base58Decode`, but other text gives an empty string.",
    ["'0'", ""],
    (text) => fromBase58(text) ?? new Uint8Array(),
  ),
  scalar("encode", "Bytes in `'hex'` or `'base64'`.", ["'ab', 'hex'", "6162"], {
    takes: ["string", "string?"],
    expand: (site, bytes) => byFormat(site, bytes, { hex: "to_hex", base64: "base64Encode" }),
  }),
  scalar("decode", "The bytes that `'hex'` or `'base64'` stands for.", ["'YQ==', 'base64'", "a"], {
    takes: ["string", "string?"],
    expand: (site, text) => byFormat(site, text, { hex: "unhex", base64: "base64Decode" }),
  }),
];

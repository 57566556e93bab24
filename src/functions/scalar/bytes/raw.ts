/** Values as the bytes that ClickHouse holds them in, and bytes as values. */
import { paddedWord, swapBytes } from "../../../kernels/hashes/words.js";
import { Integer } from "../../../kernels/integer.js";
import { forEachElement } from "../../../kernels/lists.js";
import { lookupTable } from "../../../kernels/lookup-table.js";
import type { I64 } from "../../../kernels/numbers.js";
import type { Scalar, SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { rangeOf } from "../../../types/common-type.js";
import { type DataType, fixedBytesOf, isNested, types } from "../../../types/data-type.js";
import { typeFromText } from "../../../types/from-syntax.js";
import { layoutOf, rangeOfBits } from "../../../types/layout.js";
import type { Argument, CallSite, EmitScope, ScalarFunction } from "../../definition.js";
import { constantText, isText, wrongArgument } from "../arguments.js";
import { OWN_NULLS, scalar } from "../define.js";
import { checkRange, isSigned, wrapInto } from "../numbers/numeric.js";
import { firstBytes } from "../strings/text.js";

const space = lookupTable(() => new Uint8Array(64));

export const rawWidth = (type: DataType): number =>
  type.kind === "Decimal" && type.precision <= 9 ? 4 : fixedBytesOf(type) || layoutOf(type).width;

/** Words as bytes, which last until the next such call. */
export function textOfWords(words: readonly I64[], length = 8 * words.length): Text {
  const { fn } = words[0];
  for (const [i, word] of words.entries()) fn.i32(space()).store("i64", word, 8 * i);
  return new Text(fn.i32(space()), fn.i32(length));
}

/** A UUID has its high half first, and an address its highest byte. Each order is its own inverse. */
function inStoredOrder(type: DataType, words: readonly I64[]): readonly I64[] {
  if (type.kind === "IPv6") return words.toReversed().map(swapBytes);
  return type.kind === "UUID" ? words.toReversed() : words;
}

/** A string is its own bytes. Those of any other value that is not nested last until the next such call. */
export function rawBytes({ type, scalar: value, integer, float }: SqlValue): Text {
  if (value instanceof Text) return value;
  if (type.kind !== "Float")
    return textOfWords(inStoredOrder(type, integer.extend(Math.ceil(rawWidth(type) / 8))), rawWidth(type));
  const start = float.fn.i32(space());
  start.store(type.bits === 32 ? "f32" : "f64", float);
  return new Text(start, float.fn.i32(rawWidth(type)));
}

export const keptCopy = (scope: EmitScope, text: Text): Text => text.copyTo(scope.allocate(text.length));

function valueOfBytes(scope: EmitScope, bytes: Text, type: DataType): Scalar {
  const { fn } = scope;
  const width = rawWidth(type);
  if (isText(type)) {
    const result = new Text(scope.allocate(fn.i32(width)), fn.i32(width));
    const { end } = firstBytes(bytes, bytes.length.minU(width)).copyTo(result.address);
    fn.forRange(end, result.end, (at) => at.store("u8", 0));
    return result;
  }
  const words = Array.from({ length: Math.ceil(width / 8) }, (_, i) => paddedWord(bytes, 8 * i));
  if (type.kind === "Float") return textOfWords(words).address.load(width === 4 ? "f32" : "f64");
  const whole = Integer.of(inStoredOrder(type, words), rangeOfBits(64 * words.length, false));
  return checkRange(whole.wrap(8 * width, isSigned(type)), type).value;
}

function withoutEndZeros(bytes: Text): Text {
  const { fn } = bytes.address;
  const length = fn.variable(bytes.length);
  fn.while(
    () => length.get().ne(0).and(bytes.address.add(length.get()).sub(1).load("u8").isZero()),
    () => length.set(length.get().sub(1)),
  );
  return firstBytes(bytes, length.get());
}

/** The same bytes as another type, cut off or filled up with zeros. A String loses the zeros at its end. */
export function reinterpreted(site: CallSite, value: Argument, type: DataType): Argument {
  if (isNested(value.type) || isNested(type)) wrongArgument(site, 0, "a number, a date or a string");
  const emit = (scope: EmitScope, [given]: readonly SqlValue[]): Scalar => {
    if (!isText(type) || fixedBytesOf(type)) return valueOfBytes(scope, rawBytes(given), type);
    return isText(given.type) && !fixedBytesOf(given.type)
      ? given.text
      : keptCopy(scope, withoutEndZeros(rawBytes(given)));
  };
  return site.compose.apply("reinterpret.step", [value], { type, emit });
}

const SAMPLES: Readonly<Record<string, readonly [string, string]>> = {
  Float32: ["1056964608", "0.5"],
  Float64: ["4602678819172646912", "0.5"],
  Date: ["'A'", "1970-03-07"],
  DateTime: ["'A'", "1970-01-01 00:01:05"],
  UUID: ["'A'", "00000000-0000-0041-0000-000000000000"],
  String: ["toUInt32(16961)", "AB"],
};

const reinterpreting = (name: string): ScalarFunction =>
  scalar(
    `reinterpretAs${name}`,
    `The bytes of a value, lowest first, taken as ${name}.`,
    SAMPLES[name] ?? ["'A'", "65"],
    {
      takes: ["any"],
      expand: (site, value) => reinterpreted(site, value, typeFromText(name, "clickhouse")),
    },
  );

const OFFSET_BYTES = 8;

function emitSize(value: SqlValue): I64 {
  const { type, isNull } = value;
  const { fn } = isNull;
  const own = fn.i64(Number(type.nullable));
  if (type.kind === "Tuple") return type.elements.reduce((sum, _, i) => sum.add(emitSize(value.field(i))), own);
  if (!isNested(type)) {
    const isVariable = isText(type) && !fixedBytesOf(type);
    return own.add(isVariable ? isNull.select(fn.i32(0), value.text.length).add(OFFSET_BYTES).toU64() : rawWidth(type));
  }
  const size = fn.variable(own.add(OFFSET_BYTES));
  forEachElement(value, (element) => size.set(size.get().add(emitSize(element))));
  return size.get();
}

export const rawFunctions = (): ScalarFunction[] => [
  ...[8, 16, 32, 64, 128].flatMap((bits) => [`Int${bits}`, `UInt${bits}`]).map(reinterpreting),
  ...Object.keys(SAMPLES).map(reinterpreting),
  scalar("reinterpretAsFixedString", "The bytes of a value, lowest first.", ["toUInt16(16961)", "AB"], {
    takes: ["any"],
    expand: (site, value) => reinterpreted(site, value, types.FixedString(rawWidth(value.type))),
  }),
  scalar("reinterpret", "The bytes of a value, taken as the type that a string names.", ["-1, 'UInt8'", "255"], {
    takes: ["any", "string"],
    expand: (site, value) => reinterpreted(site, value, typeFromText(constantText(site, 1) ?? "", "clickhouse")),
  }),
  scalar("byteSwap", "An integer with its bytes in the opposite order.", ["toUInt16(1)", "256"], {
    takes: ["integer"],
    gives: ({ args }) => args[0].type,
    emit: (_, [{ type, integer }]) => {
      const words = integer
        .extend(Math.ceil(rawWidth(type) / 8))
        .map(swapBytes)
        .reverse();
      const aligned = words.map((word) => word.shrU(Math.max(0, 64 - 8 * rawWidth(type))));
      return wrapInto(Integer.of(aligned, rangeOfBits(64 * words.length, false)), type);
    },
  }),
  scalar("byteSize", "The bytes that the arguments take as plain values, with 8 for each length.", ["'abc', 1", "12"], {
    takes: ["any*"],
    traits: OWN_NULLS,
    gives: types.UInt64,
    emit: ({ fn }, values) =>
      Integer.of(
        values.map(emitSize).reduce((a, b) => a.add(b), fn.i64(0)),
        rangeOf(types.UInt64),
      ),
  }),
];

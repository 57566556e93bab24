/** Rewrites the commonest local spellings as programs write them, so that the usual kernels can read them. */
import { isTemporal } from "../types/common-type.js";
import { type DataType, isNumber } from "../types/data-type.js";
import type { ParseOptions } from "../types/parse-value.js";
import { lookupTable } from "./lookup-table.js";
import type { I32 } from "./numbers.js";
import { ascii } from "./parse-number.js";
import { spells, Text } from "./text.js";

const STRIPS = [0, 16, 32];
const ROOM = 16 * STRIPS.length;
const copySpace = lookupTable(() => new Uint8Array(2 * ROOM));

/** A longer text comes out empty, which no kernel reads. */
const copied = ({ length }: Text): Text =>
  new Text(length.fn.i32(copySpace()), length.leU(ROOM).select(length, length.fn.i32(0)));

function withMarksSwapped(text: Text): Text {
  const splat = (byte: number) => text.length.fn.splat("i8x16", text.length.fn.i32(byte));
  const copy = copied(text);
  const difference = splat(ascii(",") ^ ascii("."));
  for (const at of STRIPS) {
    const bytes = text.address.loadSimd("i8x16", at);
    const isMark = bytes.or(difference).eq(splat(ascii(".")));
    copy.address.storeSimd(bytes.xor(isMark.and(difference)), at);
  }
  return copy;
}

function withYearFirst(text: Text, order: NonNullable<ParseOptions["dateOrder"]>): Text {
  const { address } = text;
  const copy = copied(text);
  for (const at of STRIPS) copy.address.storeSimd(address.loadSimd("i8x16", at), at);
  const mark = address.load("u8", 2);
  const isMark = order === "evident" ? mark.eq(ascii(".")) : mark.sub(ascii("-")).ltU(3);
  address.fn.when(isMark.and(mark.eq(address.load("u8", 5))), () => {
    const [month, day] = order === "MDY" ? [0, 3] : [3, 0];
    copy.address.store("i32", address.load("i32", 6));
    copy.address.store("u16", address.load("u16", month), 5);
    copy.address.store("u16", address.load("u16", day), 8);
    for (const at of [4, 7]) copy.address.store("u8", ascii("-"), at);
  });
  return copy;
}

function withoutSign(text: Text, currency: string): Text {
  const { fn } = text.length;
  const size = fn.i32(Buffer.byteLength(currency));
  const sizeIfAt = (offset: I32): I32 =>
    spells(text.slice(offset, size), currency).and(text.length.gtU(size)).select(size, fn.i32(0));
  const before = sizeIfAt(fn.i32(0));
  const after = before.select(fn.i32(0), sizeIfAt(text.length.sub(size).max(0)));
  const hasBlank = after.ne(0).and(text.end.sub(after).sub(1).load("u8").eq(ascii(" ")));
  return text.slice(before, text.length.sub(before).sub(after).sub(hasBlank));
}

export function respelled(given: Text, type: DataType, { decimalMark, dateOrder, currency }: ParseOptions): Text {
  const text = currency && isNumber(type) ? withoutSign(given, currency) : given;
  if (decimalMark === "," && isNumber(type)) return withMarksSwapped(text);
  return dateOrder && isTemporal(type) ? withYearFirst(text, dateOrder) : text;
}

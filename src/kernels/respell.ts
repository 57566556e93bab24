/** Rewrites the commonest local spellings as programs write them, so that the usual kernels can read them. */
import { isTemporal } from "../types/common-type.js";
import { type DataType, isNumber } from "../types/data-type.js";
import type { ParseOptions } from "../types/parse-value.js";
import { lookupTable } from "./lookup-table.js";
import { ascii } from "./parse-number.js";
import { Text } from "./text.js";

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

export function respelled(text: Text, type: DataType, { decimalMark, dateOrder }: ParseOptions): Text {
  if (decimalMark === "," && isNumber(type)) return withMarksSwapped(text);
  return dateOrder && isTemporal(type) ? withYearFirst(text, dateOrder) : text;
}

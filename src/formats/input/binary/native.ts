/** ClickHouse's Native format: blocks of columns, each with its name and type. */
import { type Address, arena, bytesAt, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { type Block, changeVector, makeVector, type Vector } from "../../../columns/vector.js";
import { runKernel } from "../../../kernels/kernel.js";
import { allocateZeroed } from "../../../kernels/memory.js";
import { Text } from "../../../kernels/text.js";
import { flatten } from "../../../kernels/vectors.js";
import { bare, type DataType, fixedBytesOf, type NamedType, types } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import { decodeCodes, decodeOffsets, evenRuns, readVarint, tuplesOf } from "../../binary/buffers.js";
import { wireForm } from "../../binary/clickhouse.js";
import { expect, placingDamage } from "../../binary/damage.js";
import { decodeFixed } from "../../binary/fixed.js";
import { type DecoderContext, type FileDecoder, type FilePlan, inBlocks, neverAbsent } from "../format.js";
import { SourceReader } from "../source.js";
import { Truncated, Window } from "./window.js";

/** `places` gives each wanted column's place in a block, or -1 for an `absenceOf`. */
export type NativePlan = FilePlan &
  Readonly<{ typeNames: readonly string[]; columns: readonly NamedType[]; places: readonly number[] }>;

const DICTIONARY_VERSION = 1;
const [CODE_WIDTH_BITS, HAS_SHARED_DICTIONARY, HAS_OWN_DICTIONARY] = [0xff, 0x100, 0x200];

function readStrings(window: Window, rows: number, region: Region): Address {
  const out = region.allocateRows(rows, 8);
  const next = runKernel({
    key: "native-strings",
    args: { start: window.at, end: window.end, rows, out },
    emit(fn, args) {
      const at = fn.variable(args.start);
      fn.forEachRow(args.rows, (row) => {
        const length = readVarint(at);
        fn.when(
          at
            .get()
            .gtU(args.end)
            .or(length.gtU(args.end.sub(at.get()).toU64())),
          () => fn.return(fn.i32(NONE)),
        );
        const text = new Text(at.get(), length.toI32());
        args.out.pointer("i64").set(row, text.pack());
        at.set(text.end);
      });
      return at.get();
    },
  });
  if (next === NONE) throw new Truncated();
  window.at = next;
  return out;
}

/** In a LowCardinality(Nullable(...)), the first entry stands for NULL. */
function readDictionary(window: Window, type: DataType, rows: number, region: Region): Vector {
  const flags = window.word();
  const bytes = 2 ** (flags & CODE_WIDTH_BITS);
  expect(
    bytes <= 8 && flags & HAS_OWN_DICTIONARY && !(flags & HAS_SHARED_DICTIONARY),
    "a dictionary has unknown flags",
  );
  const size = window.word();
  const values = readColumn(window, bare(type), size, region);
  expect(window.word() === rows, "a dictionary has the wrong number of codes");
  const nulls = type.nullable ? allocateZeroed(region, size + 16) : NONE;
  if (nulls) arena.u8[nulls] = 1;
  const entries = { rows: size, columns: [changeVector(values, { type, nulls })] };
  return decodeCodes(
    type,
    { data: window.take(rows * bytes), nulls: NONE, count: rows },
    { bytes, signed: false },
    entries,
    region,
  );
}

function readColumn(window: Window, type: DataType, count: number, region: Region): Vector {
  const layout = layoutOf(type);
  if (type.lowCardinality && count > 0) return readDictionary(window, type, count, region);
  window.need(count);
  const marks = type.nullable ? window.take(count) : NONE;
  const nulls = marks && decodeFixed({ data: marks, nulls: NONE, count }, wireForm(types.Bool), types.Bool, region);
  if (layout.kind === "struct") {
    if (layout.children.length === 0) window.take(count);
    const fields = layout.children.map((field) => readColumn(window, field, count, region));
    return tuplesOf(type, fields, count, nulls, region);
  }
  if (layout.kind === "list") {
    const ends = window.take(8 * count);
    const limit = count > 0 ? Number(bytesAt(window.at - 8, 8).readBigUInt64LE()) : 0;
    const items = flatten(readColumn(window, layout.children[0], limit, region), limit, region);
    const data = decodeOffsets({ data: ends, width: 8, count, first: 0 }, { base: 0, limit }, region);
    return makeVector(type, data, { nulls, children: [items] });
  }
  if (layout.kind === "string") {
    const fixed = fixedBytesOf(type);
    const data = fixed
      ? evenRuns(window.take(count * fixed), fixed, count, region)
      : readStrings(window, count, region);
    return makeVector(type, data, { nulls });
  }
  const form = wireForm(type);
  return makeVector(type, decodeFixed({ data: window.take(count * form.bytes), nulls, count }, form, type, region), {
    nulls,
  });
}

/** The version of each dictionary stands before all of a column's data. */
function readVersions(window: Window, type: DataType): void {
  const layout = layoutOf(type);
  if (type.lowCardinality) expect(window.word() === DICTIONARY_VERSION, "a dictionary has an unknown version");
  if ("children" in layout) for (const child of layout.children) readVersions(window, child);
}

/** `typeOf` is told of each column before its data is read. */
export function readNativeBlock(
  window: Window,
  region: Region,
  typeOf: (place: number, name: string, typeName: string) => DataType,
): Block {
  return window.whole(() => {
    region.reset();
    const [width, rows] = [window.varint(), window.varint()];
    const columns: Vector[] = [];
    while (columns.length < width) {
      const type = typeOf(columns.length, window.string(), window.string());
      if (rows > 0) readVersions(window, type);
      columns.push(readColumn(window, type, rows, region));
    }
    return { rows: width > 0 ? rows : 0, columns };
  });
}

export class NativeDecoder implements FileDecoder {
  private readonly reader: SourceReader;

  constructor(
    private readonly plan: NativePlan,
    private readonly context: DecoderContext,
  ) {
    this.reader = new SourceReader(plan.source);
  }

  *decode(): Iterable<Block> {
    const { plan, context } = this;
    const [window, region] = [new Window(this.reader, context.openRegion(), 0), context.openRegion()];
    const typeOf = (place: number, name: string, typeName: string): DataType => {
      expect(
        plan.columns[place]?.name === name && plan.typeNames[place] === typeName,
        `column ${name} is not as in the first block`,
      );
      return plan.columns[place].type;
    };
    const readBlock = (): Block => {
      const block = readNativeBlock(window, region, typeOf);
      expect(
        block.rows === 0 || block.columns.length === plan.columns.length,
        "it has fewer columns than the first block",
      );
      return block;
    };
    for (let number = 1; !window.isAtEnd; number++) {
      const { rows, columns } = placingDamage(() => `${plan.source.name}, block ${number}`, readBlock);
      yield* inBlocks({ rows, columns: plan.places.map((place) => columns[place] ?? neverAbsent(region)) }, context);
    }
  }

  close(): void {
    this.reader.close();
  }
}

/** Writes RowBinary and Native. */
import { type Address, bytesAt } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, makeVector, sliceBlock, type Vector } from "../../columns/vector.js";
import { runKernel } from "../../kernels/kernel.js";
import { allocateZeroed } from "../../kernels/memory.js";
import type { I32 } from "../../kernels/numbers.js";
import type { SqlValue } from "../../kernels/sql-value.js";
import { Text } from "../../kernels/text.js";
import { fixedBytesOf, isNested, type NamedType, typeName } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import {
  asDeclared,
  emitString,
  encodeOffsets,
  encodeStrings,
  joinStrings,
  plainCopy,
  varintBytes,
  writeVarint,
} from "../binary/buffers.js";
import { wireForm, wireString, wireType } from "../binary/clickhouse.js";
import { emitStoreFixed, encodeFixed } from "../binary/fixed.js";
import type { HeaderRows } from "./delimited.js";
import type { WriterFactory } from "./writer.js";

const CELLS_PER_CHUNK = 65_536;
/** For a NULL flag, and a length or the widest number. */
const CELL_OVERHEAD = 17;

/** Rows in RowBinary. In `grid`, each row has `stride` bytes that start with its address, and so has the end. */
type EncodedRows = Readonly<{ bytes: Buffer; grid: Address; stride: number }>;

type CellArguments = Record<"region" | "innerGrid" | "innerStride", I32>;

function emitCell(value: SqlValue, { region, innerGrid, innerStride }: CellArguments): Text {
  const { type, isNull, text } = value;
  const { fn } = region;
  const { kind } = layoutOf(type);
  const childRows = (first: I32, count: I32 | number): Text => {
    const [start, end] = [first, first.add(count)].map((row) => innerGrid.add(row.mul(innerStride)).load("i32"));
    return new Text(start, end.sub(start));
  };
  const content =
    kind === "list"
      ? childRows(text.address, text.length)
      : kind === "struct"
        ? childRows(value.integer.toI32(), 1)
        : text;
  const fixed = fixedBytesOf(type);
  const start = fn.allocate(region, fn.i32(CELL_OVERHEAD + fixed).add(content instanceof Text ? content.length : 0));
  if (type.nullable) start.store("u8", isNull);
  const to = start.add(Number(type.nullable));
  const write = (): I32 => {
    if (kind === "string") return emitString(text, fixed ? "none" : "varint", fn.i32(fixed), to);
    if (isNested(type)) return content.copyTo(kind === "list" ? writeVarint(text.length, to) : to).end;
    emitStoreFixed(value, wireForm(type), to);
    return to.add(wireForm(type).bytes);
  };
  return new Text(start, fn.choose(isNull, () => to, write).sub(start));
}

/** Each column is encoded on its own, and then the cells are joined row by row. */
function encodeRows({ rows, columns }: Block, region: Region): EncodedRows {
  const width = Math.max(columns.length, 1);
  const [grid, stride] = [allocateZeroed(region, 8 * (rows * width + 1)), 8 * width];
  for (const [i, column] of columns.entries()) {
    const copy = isNested(column.type) ? plainCopy(column, rows, region) : undefined;
    const inner = copy && encodeRows(copy.children, region);
    runKernel({
      key: "row-binary-cells",
      vectors: [copy ? makeVector(column.type, copy.data, { nulls: copy.nulls }) : column],
      args: {
        rows,
        cells: grid + 8 * i,
        stride,
        region: region.address,
        innerGrid: inner?.grid ?? 0,
        innerStride: inner?.stride ?? 0,
      },
      emit: (fn, args, [input]) =>
        fn.forEachRow(args.rows, (row) =>
          args.cells.add(row.mul(args.stride)).store("i64", emitCell(input.read(row), args).pack()),
        ),
    });
  }
  return { bytes: joinStrings(grid, rows * width + 1, region), grid, stride };
}

const wireTypeName = ({ type }: NamedType): Buffer => wireString(typeName(wireType(type)));

export const rowBinaryWriter =
  (headerRows: HeaderRows): WriterFactory =>
  ({ columns, openRegion }) => {
    const scratch = openRegion();
    const parts = [
      [varintBytes(columns.length), ...columns.map(({ name }) => wireString(name))],
      columns.map(wireTypeName),
    ];
    const header = parts.slice(0, headerRows).flat();
    const step = Math.ceil(CELLS_PER_CHUNK / (columns.length + 1));
    return {
      *write(block) {
        const declared = {
          rows: block.rows,
          columns: block.columns.map((vector, i) => asDeclared(vector, columns[i].type)),
        };
        for (let first = 0; first < block.rows; first += step) {
          scratch.reset();
          const { bytes } = encodeRows(sliceBlock(declared, first, Math.min(step, block.rows - first)), scratch);
          yield Buffer.concat([...header.splice(0), bytes]);
        }
      },
      finish: () => header,
    };
  };

function* nativeColumn(vector: Vector, rows: number, region: Region): Iterable<Buffer> {
  const { type } = vector;
  const { kind } = layoutOf(type);
  if (rows === 0) return;
  const copy = type.nullable || isNested(type) ? plainCopy(vector, rows, region) : undefined;
  if (type.nullable) yield bytesAt(copy?.nulls || allocateZeroed(region, rows), rows);
  if (copy && isNested(type)) {
    if (kind === "list") yield encodeOffsets(copy.data, rows, 8, region).subarray(8);
    if (copy.children.columns.length === 0) yield Buffer.alloc(rows, "0");
    for (const child of copy.children.columns) yield* nativeColumn(child, copy.children.rows, region);
  } else if (kind === "string") {
    yield encodeStrings(vector, rows, fixedBytesOf(type) ? "none" : "varint", region);
  } else {
    yield bytesAt(encodeFixed(vector, rows, wireForm(type), region), rows * wireForm(type).bytes);
  }
}

export const nativeWriter: WriterFactory = ({ columns, openRegion }) => {
  const scratch = openRegion();
  let hasWritten = false;
  function* write({ rows, columns: vectors }: Block): Iterable<Buffer> {
    hasWritten = true;
    yield Buffer.concat([varintBytes(columns.length), varintBytes(rows)]);
    for (const [i, column] of columns.entries()) {
      scratch.reset();
      const data = rows > 0 ? nativeColumn(asDeclared(vectors[i], column.type), rows, scratch) : [];
      yield Buffer.concat([wireString(column.name), wireTypeName(column), ...data]);
    }
  }
  return { write, finish: () => (hasWritten ? [] : write({ rows: 0, columns: [] })) };
};

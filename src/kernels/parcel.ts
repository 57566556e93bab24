import { allocate, type Owner } from "../columns/allocator.js";
import { type Address, arena, NONE } from "../columns/arena.js";
import { type Region, SLACK } from "../columns/region.js";
import { type Block, makeVector, mayHoldNull, type Vector } from "../columns/vector.js";
import type { DataType } from "../types/data-type.js";
import { layoutOf } from "../types/layout.js";
import { runKernel } from "./kernel.js";
import { copyBytes } from "./memory.js";
import { flatten, gatherChildren, moveStrings, totalLength, writePlain } from "./vectors.js";

/**
 * A parcel is a block in one self-contained allocation, for passing between lanes and for spilling: its bytes can be
 * written to a file and read back to any address that is aligned to 16. A header comes first, then three words for each
 * vector (parents before their children), then the vectors' buffers.
 */
const [BYTES, ROWS, ORIGIN, HEADER_WORDS] = [0, 1, 2, 3];
const [PIECE_ROWS, PIECE_DATA, PIECE_NULLS, PIECE_WORDS] = [0, 1, 2, 3];

const { u32 } = arena;
const padded = (bytes: number): number => Math.ceil(bytes / 16) * 16;

type Piece = Readonly<{ vector: Vector; rows: number; stringBytes: number }>;

function listPieces({ rows, columns }: Block, pieces: Piece[], scratch: Region): void {
  for (const column of columns) {
    const layout = layoutOf(column.type);
    if (layout.kind === "list" || layout.kind === "struct") {
      const flat = flatten(column, rows, scratch);
      const data = scratch.allocateRows(rows, layout.width);
      copyBytes(data, flat.data, rows * layout.width);
      pieces.push({ vector: makeVector(column.type, data, { nulls: flat.nulls }), rows, stringBytes: 0 });
      listPieces(gatherChildren(column, data, rows, 0, scratch), pieces, scratch);
    } else if (layout.kind === "string") {
      const vector = flatten(column, rows, scratch);
      pieces.push({ vector, rows, stringBytes: totalLength(vector.data, rows) });
    } else {
      pieces.push({ vector: column, rows, stringBytes: 0 });
    }
  }
}

const dataBytes = ({ vector, rows }: Piece): number => padded(rows * layoutOf(vector.type).width);
const nullBytes = ({ vector, rows }: Piece): number => (mayHoldNull(vector) ? padded(rows) : 0);

/** Copies a block into a new allocation of `owner`. Whoever is done with it calls `free`. */
export function packBlock(block: Block, owner: Owner, scratch: Region): Address {
  const pieces: Piece[] = [];
  listPieces(block, pieces, scratch);
  let offset = padded(4 * (HEADER_WORDS + PIECE_WORDS * pieces.length));
  const bytes = pieces.reduce(
    (sum, piece) => sum + dataBytes(piece) + nullBytes(piece) + padded(piece.stringBytes),
    offset,
  );
  const parcel = allocate(owner, bytes + SLACK);
  const header = parcel >>> 2;
  u32[header + BYTES] = bytes;
  u32[header + ROWS] = block.rows;
  u32[header + ORIGIN] = parcel;
  pieces.forEach((piece, i) => {
    const entry = header + HEADER_WORDS + PIECE_WORDS * i;
    const data = parcel + offset;
    const nulls = nullBytes(piece) ? data + dataBytes(piece) : NONE;
    u32[entry + PIECE_ROWS] = piece.rows;
    u32[entry + PIECE_DATA] = offset;
    u32[entry + PIECE_NULLS] = nulls && nulls - parcel;
    writePlain(piece.vector, piece.rows, data, nulls);
    offset += dataBytes(piece) + nullBytes(piece);
    if (layoutOf(piece.vector.type).kind === "string") moveStrings(data, piece.rows, parcel + offset);
    offset += padded(piece.stringBytes);
  });
  return parcel;
}

export const parcelBytes = (parcel: Address): number => u32[(parcel >>> 2) + BYTES];
export const parcelRows = (parcel: Address): number => u32[(parcel >>> 2) + ROWS];

function shiftStrings(data: Address, rows: number, distance: number): void {
  runKernel({
    key: "shift-strings",
    args: { data, rows, distance },
    emit: (fn, args) =>
      fn.forEachRow(args.rows, (row) => {
        const string = args.data.add(row.shl(3));
        string.store("i32", string.load("i32").add(args.distance));
      }),
  });
}

/** The block in a parcel, as plain vectors that point into it. */
export function unpackBlock(parcel: Address, types: readonly DataType[]): Block {
  const header = parcel >>> 2;
  const distance = parcel - u32[header + ORIGIN];
  u32[header + ORIGIN] = parcel;
  let entry = header + HEADER_WORDS;
  const unpack = (type: DataType): Vector => {
    const layout = layoutOf(type);
    const data = parcel + u32[entry + PIECE_DATA];
    const nulls = u32[entry + PIECE_NULLS] && parcel + u32[entry + PIECE_NULLS];
    if (layout.kind === "string" && distance !== 0) shiftStrings(data, u32[entry + PIECE_ROWS], distance);
    entry += PIECE_WORDS;
    return makeVector(type, data, { nulls, children: "children" in layout ? layout.children.map(unpack) : undefined });
  };
  return { rows: parcelRows(parcel), columns: types.map(unpack) };
}

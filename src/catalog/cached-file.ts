/** The columns of a file that is read again and again, kept in the column cache in the forms that a part's have. */
import { deserialize, serialize } from "node:v8";
import { type Address, arena, bytesAt, NONE } from "../columns/arena.js";
import type { Region } from "../columns/region.js";
import { changeVector, makeVector, mayHoldNull, skipRows, type Vector } from "../columns/vector.js";
import { weakMemo } from "../common/memo.js";
import type { Column } from "../expressions/expression.js";
import { openDecoder } from "../formats/input/decoders.js";
import type { FilePlan, InputFile } from "../formats/input/format.js";
import { ChunkCollector, placeChunk, planPlacement } from "../kernels/row-store.js";
import { type CacheEntry, contentsOf, pin, unpin } from "../storage/column-cache.js";
import { newCacheId } from "../storage/part.js";
import { type DataType, isNested, typeName } from "../types/data-type.js";
import type { Range } from "../types/layout.js";
import type { LazyBlock, ReaderContext } from "./reader.js";

/** Each piece of each column is one entry. `rows` are those of the pieces, and each plan decodes one column. */
export type CachePlan = Readonly<{
  rows: readonly number[];
  columns: readonly Readonly<{ id: number; plan: FilePlan; column: Column }>[];
}>;

/** A piece is decoded whole, in one step of a lane. */
const MOST_ROWS_TO_A_PIECE = 2 ** 21;

const cacheIds = weakMemo<object, Map<string, number>>();

export function planCaching(file: InputFile, columns: readonly Column[]): CachePlan | undefined {
  const { identity, pieces } = file;
  if (!identity || !pieces || pieces.some(({ rows }) => rows > MOST_ROWS_TO_A_PIECE)) return undefined;
  if (columns.some(({ type }) => isNested(type))) return undefined;
  const ids = cacheIds.get(identity) ?? new Map<string, number>();
  cacheIds.set(identity, ids);
  return {
    rows: pieces.map(({ rows }) => rows),
    columns: columns.map((column) => {
      const key = `${typeName(column.type)} ${column.name}`;
      const id = ids.get(key) ?? newCacheId();
      ids.set(key, id);
      return { id, column, plan: file.plan([column.name]) };
    }),
  };
}

/** An entry's contents are the description of its vector, after the length of that. */
function storeVector(vector: Vector, region: Region): Address {
  const bytes = serialize(vector);
  const at = region.allocate(4 + bytes.length);
  arena.u32[at >>> 2] = bytes.length;
  arena.u8.set(bytes, at + 4);
  return at;
}

function loadVector(at: Address, type: DataType): Vector {
  const stored: Vector = deserialize(Buffer.from(bytesAt(at + 4, arena.u32[at >>> 2])));
  const { dictionary } = stored;
  const values = dictionary && makeVector(dictionary.values.type, dictionary.values.data, dictionary.values);
  return makeVector(type, stored.data, { ...stored, dictionary: values && { ...dictionary, values } });
}

/** Gives one piece after another in blocks. It is its own current block, and loads a column when that is first asked for. */
export class CachedPieces implements LazyBlock {
  readonly granules = 0;
  readonly proven = [];
  rows = 0;
  bytesLoaded = 0;
  private piece = 0;
  private start = 0;
  private held: (Readonly<{ entry: CacheEntry; vector: Vector }> | undefined)[] = [];
  private readonly counted = new Set<number>();

  /** `openRegions` gives a way to open regions, which takes back those that it gave before. */
  constructor(
    private readonly plan: CachePlan,
    private readonly context: ReaderContext,
    private readonly openRegions: () => () => Region,
  ) {}

  *blocks(piece: number, mostRows: number): Generator<LazyBlock> {
    this.release();
    this.piece = piece;
    const rows = this.plan.rows[piece];
    for (this.start = 0; this.start < rows; this.start += mostRows) {
      this.rows = Math.min(mostRows, rows - this.start);
      this.bytesLoaded = 0;
      this.counted.clear();
      yield this;
    }
  }

  bounds(column: number): Range | undefined {
    const vector = this.whole(column);
    return mayHoldNull(vector) ? undefined : vector.range;
  }

  load(column: number): Vector {
    return this.loadRows(column, this.rows, NONE);
  }

  loadRows(column: number, _: number, selection: Address): Vector {
    const vector = skipRows(this.whole(column), this.start);
    if (!this.counted.has(column)) this.bytesLoaded += this.rows * vector.width;
    this.counted.add(column);
    return selection ? changeVector(vector, { selection }) : vector;
  }

  release(): void {
    for (const held of this.held) if (held) unpin(held.entry);
    this.held = [];
  }

  private whole(position: number): Vector {
    const known = this.held[position];
    if (known) return known.vector;
    const { id, plan, column } = this.plan.columns[position];
    const entry = pin(id, this.piece, (region) => storeVector(this.decode(plan, column, region), region));
    const vector = loadVector(contentsOf(entry), column.type);
    this.held[position] = { entry, vector };
    return vector;
  }

  private decode(plan: FilePlan, column: Column, region: Region): Vector {
    const openRegion = this.openRegions();
    const decoder = openDecoder(plan, { columns: [column], settings: this.context.settings, openRegion });
    const collector = new ChunkCollector(openRegion(), region, [0]);
    try {
      for (const block of decoder.decode(this.piece)) collector.add(block);
    } finally {
      decoder.close();
    }
    const placement = planPlacement([column.type], collector.chunks, region);
    for (const chunk of collector.chunks.keys()) placeChunk(placement, chunk);
    return placement.block.columns[0];
  }
}

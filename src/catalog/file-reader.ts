import type { Region } from "../columns/region.js";
import type { Block } from "../columns/vector.js";
import { present } from "../common/errors.js";
import { Evaluator } from "../expressions/evaluator.js";
import type { Column, Expression } from "../expressions/expression.js";
import { openDecoder } from "../formats/input/decoders.js";
import type { FilePlan } from "../formats/input/format.js";
import { haveArrived } from "../formats/input/ranges.js";
import { CachedPieces, type CachePlan } from "./cached-file.js";
import type { LazyBlock, ReaderContext, TableReader } from "./reader.js";

export type FileToRead = Readonly<{
  /** With `cached`, it has no columns. */
  plan: FilePlan;
  cached?: CachePlan;
  /** The pieces to read, if not all. */
  selected?: readonly number[];
  /** What its decoder gives. */
  decoded: readonly Column[];
  /** The requested columns, where they are not just the decoded ones. */
  computed?: readonly Expression[];
}>;

/** Pieces are numbered through the files, one file after another. Those in the cache come in blocks of `cachedRows`. */
export type FileScan = Readonly<{ kind: "file"; files: readonly FileToRead[]; cachedRows: number }>;

type Pieces = Readonly<{
  hasArrived(piece: number): boolean;
  blocks(piece: number): Iterable<Block | LazyBlock>;
  close(): void;
}>;

type OpenFile = Readonly<{ file: FileToRead; pieces: Pieces; evaluator: Evaluator | undefined }>;

export const pieceCount = ({ plan, selected }: FileToRead): number => selected?.length ?? plan.pieces;

const NO_ROWS: Block = { rows: 0, columns: [] };

/** Lets one user after another have the same regions. Each call empties them, and gives the way to take them. */
function regionPool(context: ReaderContext): () => () => Region {
  const regions: Region[] = [];
  return () => {
    for (const region of regions) region.reset();
    let taken = 0;
    return () => {
      regions[taken] ??= context.openRegion();
      return regions[taken++];
    };
  };
}

export class FileReader implements TableReader {
  private current: OpenFile | undefined;
  private blocks: Iterator<Block | LazyBlock> | undefined;
  /** A piece of the current file whose bytes have been asked for. */
  private awaited: number | undefined;
  private readonly regionsForFile: () => () => Region;
  private readonly regionsForColumn: () => () => Region;

  constructor(
    private readonly scan: FileScan,
    private readonly context: ReaderContext,
  ) {
    this.regionsForFile = regionPool(context);
    this.regionsForColumn = regionPool(context);
  }

  read(): Block | LazyBlock | undefined {
    let next = this.blocks?.next();
    if (!next || next.done) {
      const piece = this.awaited ?? this.takePiece();
      if (piece === undefined) return undefined;
      const { pieces } = present(this.current, "open file");
      this.awaited = pieces.hasArrived(piece) ? undefined : piece;
      if (this.awaited !== undefined) return NO_ROWS;
      this.blocks = pieces.blocks(piece)[Symbol.iterator]();
      next = this.blocks.next();
    }
    if (next.done || next.value.rows === 0) return NO_ROWS;
    const [block, { file, evaluator }] = [next.value, present(this.current, "open file")];
    if (!evaluator) return block;
    const { rows } = block;
    const columns = "load" in block ? file.decoded.map((_, i) => block.load(i)) : block.columns;
    return { rows, columns: evaluator.evaluate({ rows, columns }) };
  }

  /** Opens the file that the next piece is in, and gives the piece's number there. */
  private takePiece(): number | undefined {
    const { files } = this.scan;
    let [index, inFile] = [0, this.context.nextPiece()];
    if (inFile === undefined) return undefined;
    while (inFile >= pieceCount(files[index])) inFile -= pieceCount(files[index++]);
    if (this.current?.file !== files[index]) {
      this.close();
      this.current = this.open(files[index]);
    }
    return files[index].selected?.[inFile] ?? inFile;
  }

  private open(file: FileToRead): OpenFile {
    const openRegion = this.regionsForFile();
    const pieces = file.cached ? this.fromCache(file.cached) : this.fromFile(file, openRegion);
    const inputs = file.decoded.map(({ id }) => id);
    return { file, pieces, evaluator: file.computed && new Evaluator(file.computed, inputs, { openRegion }) };
  }

  private fromFile({ plan, decoded }: FileToRead, openRegion: () => Region): Pieces {
    const decoder = openDecoder(plan, { columns: decoded, settings: this.context.settings, openRegion });
    return {
      hasArrived: (piece) => haveArrived(plan.source, decoder.extents?.(piece) ?? []),
      blocks: (piece) => decoder.decode(piece),
      close: () => decoder.close(),
    };
  }

  private fromCache(plan: CachePlan): Pieces {
    const cached = new CachedPieces(plan, this.context, this.regionsForColumn);
    return {
      hasArrived: () => true,
      blocks: (piece) => cached.blocks(piece, this.scan.cachedRows),
      close: () => cached.release(),
    };
  }

  close(): void {
    this.current?.pieces.close();
    this.current = undefined;
  }
}

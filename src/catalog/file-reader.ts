import type { Region } from "../columns/region.js";
import type { Block } from "../columns/vector.js";
import { present } from "../common/errors.js";
import { Evaluator } from "../expressions/evaluator.js";
import type { Column, Expression } from "../expressions/expression.js";
import { openDecoder } from "../formats/input/decoders.js";
import type { FileDecoder, FilePlan } from "../formats/input/format.js";
import { haveArrived } from "../formats/input/ranges.js";
import type { ReaderContext, TableReader } from "./reader.js";

export type FileToRead = Readonly<{
  plan: FilePlan;
  /** The pieces to read, if not all. */
  selected?: readonly number[];
  /** What its decoder gives. */
  decoded: readonly Column[];
  /** The requested columns, where they are not just the decoded ones. */
  computed?: readonly Expression[];
}>;

/** Pieces are numbered through the files, one file after another. */
export type FileScan = Readonly<{ kind: "file"; files: readonly FileToRead[] }>;

type OpenFile = Readonly<{ file: FileToRead; decoder: FileDecoder; evaluator: Evaluator | undefined }>;

export const pieceCount = ({ plan, selected }: FileToRead): number => selected?.length ?? plan.pieces;

const NO_ROWS: Block = { rows: 0, columns: [] };

export class FileReader implements TableReader {
  private current: OpenFile | undefined;
  private blocks: Iterator<Block> | undefined;
  /** A piece of the current file whose bytes have been asked for. */
  private awaited: number | undefined;
  /** Each file uses the regions of the one before it. */
  private readonly regions: Region[] = [];

  constructor(
    private readonly scan: FileScan,
    private readonly context: ReaderContext,
  ) {}

  read(): Block | undefined {
    let next = this.blocks?.next();
    if (!next || next.done) {
      const piece = this.awaited ?? this.takePiece();
      if (piece === undefined) return undefined;
      const { file, decoder } = present(this.current, "open file");
      this.awaited = haveArrived(file.plan.source, decoder.extents?.(piece) ?? []) ? undefined : piece;
      if (this.awaited !== undefined) return NO_ROWS;
      this.blocks = decoder.decode(piece)[Symbol.iterator]();
      next = this.blocks.next();
    }
    if (next.done || next.value.rows === 0) return NO_ROWS;
    const evaluator = this.current?.evaluator;
    return evaluator ? { rows: next.value.rows, columns: evaluator.evaluate(next.value) } : next.value;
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
    const { regions, context } = this;
    let taken = 0;
    const openRegion = (): Region => {
      regions[taken] ??= context.openRegion();
      return regions[taken++];
    };
    const decoder = openDecoder(file.plan, { columns: file.decoded, settings: context.settings, openRegion });
    const inputs = file.decoded.map(({ id }) => id);
    return { file, decoder, evaluator: file.computed && new Evaluator(file.computed, inputs, { openRegion }) };
  }

  close(): void {
    this.current?.decoder.close();
    this.current = undefined;
    for (const region of this.regions) region.reset();
  }
}

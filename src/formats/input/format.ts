import type { Region } from "../../columns/region.js";
import { constantVector } from "../../columns/values.js";
import { type Block, sliceBlock, type Vector } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import { type NamedType, types } from "../../types/data-type.js";
import type { Value } from "../../types/value.js";
import type { ByteRange, Source } from "./source.js";
import type { Spool } from "./spool.js";

export type InputOptions = Readonly<{
  /** The columns to read into. Without them the files' own are found. */
  columns?: readonly NamedType[];
  settings: Settings;
  spool: Spool;
}>;

/** Plain data from which any thread decodes a file, a piece at a time. `decoder` picks the entry in `decoders.ts`. */
export type FilePlan = Readonly<{
  decoder: string;
  source: Source;
  pieces: number;
  /** From `loadZstd`, if the file needs it. */
  zstd?: WebAssembly.Module;
}>;

/** A file whose layout is known. It lives on the caller's thread. */
export interface InputFile {
  readonly source: Source;
  /** Of the columns that were asked for, those that it has. A format with types of its own keeps them. */
  readonly columns: readonly NamedType[];
  /** All the columns that it has, if those that were not asked for are passed over. */
  readonly fieldNames?: readonly string[];
  readonly rows: number;
  /** Otherwise `rows` is an estimate. */
  readonly exact: boolean;
  /** Uncompressed. */
  readonly bytes: number;
  /** `columns` are among the file's own, or their `absenceOf`. */
  plan(columns: readonly string[]): FilePlan;
  /** For a format whose pieces say what they hold. */
  readonly pieces?: readonly PieceFacts[];
  /** Set if an earlier statement has read the file: an object that is the same for as long as the content is. */
  readonly identity?: object;
}

/** No value is outside `min` and `max`, though they need not occur. A missing bound is unknown. */
export type Bounds = Readonly<{ min?: Value; max?: Value; mayHoldNull: boolean; mayHoldValue: boolean }>;

export type PieceFacts = Readonly<{
  rows: number;
  bounds(column: string): Bounds | undefined;
  /** About what the column takes once it is decoded. */
  bytes(column: string): number;
}>;

/** Files that are read as one table. */
export type InputSet = Readonly<{
  /** Those of all the files, by name. */
  columns: readonly NamedType[];
  files: readonly InputFile[];
  /** After a scan has failed: the files with wider types, if a value that did not fit the guessed ones was the cause. */
  widen?(): Promise<InputSet | undefined>;
}>;

export type InputFormat = (sources: readonly Source[], options: InputOptions) => Promise<InputSet>;

const ABSENCE = "\0absent";

/** The name of a Bool column that any file can give: whether a row has nothing at all for the column `name`. */
export const absenceOf = (name: string): string => name + ABSENCE;
export const isAbsence = (name: string): boolean => name.endsWith(ABSENCE);
export const withoutAbsence = (name: string): string => (isAbsence(name) ? name.slice(0, -ABSENCE.length) : name);

export type DecoderContext = Readonly<{ columns: readonly NamedType[]; settings: Settings; openRegion(): Region }>;

/** One lane's reader of one file. */
export interface FileDecoder {
  /** The blocks of a piece, each valid until the next is asked for. Pieces come in rising order, with gaps. */
  decode(piece: number): Iterable<Block>;
  /** Where the bytes of a piece are, for a source that fetches them on demand. */
  extents?(piece: number): readonly ByteRange[];
  close(): void;
}

/** The `absenceOf` a column in a format whose rows always have all their columns. */
export const neverAbsent = (region: Region): Vector => constantVector(types.Bool, 0, region);

/** Rows in blocks of at most `max_block_size`. */
export function* inBlocks(block: Block, { settings }: DecoderContext): Iterable<Block> {
  const step = settings.max_block_size;
  for (let first = 0; first < block.rows; first += step)
    yield sliceBlock(block, first, Math.min(step, block.rows - first));
}

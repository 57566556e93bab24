import type { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import type { Settings } from "../../common/settings.js";
import type { NamedType } from "../../types/data-type.js";
import type { Source } from "./source.js";

export type InputOptions = Readonly<{
  /** The columns to read into. Without them the file's own are found. */
  columns?: readonly NamedType[];
  settings: Settings;
}>;

/** Plain data from which any thread decodes a file, a piece at a time. `decoder` picks the entry in `decoders.ts`. */
export type FilePlan = Readonly<{ decoder: string; source: Source; pieces: number }>;

/** A file whose layout is known. It lives on the caller's thread. */
export interface InputFile {
  readonly source: Source;
  /** Of the columns that were asked for, those that it has. A format with types of its own keeps them. */
  readonly columns: readonly NamedType[];
  readonly rows: number;
  /** Otherwise `rows` is an estimate. */
  readonly exact: boolean;
  /** Uncompressed. */
  readonly bytes: number;
  /** `columns` are among the file's own, or their `absenceOf`. */
  plan(columns: readonly string[]): FilePlan;
  /** After a scan has failed: the file with wider types, if a value that did not fit the guessed ones was the cause. */
  widen?(): Promise<InputFile | undefined>;
}

export type InputFormat = (source: Source, options: InputOptions) => Promise<InputFile>;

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
  close(): void;
}

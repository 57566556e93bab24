import { closeOwner, openOwner } from "../../../columns/allocator.js";
import { Region } from "../../../columns/region.js";
import type { Settings } from "../../../common/settings.js";
import { type NamedType, sameType } from "../../../types/data-type.js";
import type { InputFile } from "../format.js";
import { readSource, type Source, SourceReader } from "../source.js";
import type { TextLayout, TextPlan } from "./decoder.js";
import { cutIntoPieces, LONGEST_ROW, TextBuffer } from "./pieces.js";

/** Types are guessed from this much of a file. A later value that does not fit widens them. */
export const SAMPLE_BYTES = 96 * 1024;

export type TextSchema = Readonly<{
  columns: readonly NamedType[];
  layout: TextLayout;
  /** The offset of the first row. */
  first: number;
  bytesPerRow: number;
  /** The schema that also fits the rows from an offset on. */
  including?(offset: number): Promise<TextSchema>;
}>;

/** The length of the byte-order mark that a source starts with. */
export const markLength = (source: Source): number => (readSource(source, 0, 3).toString() === "\ufeff" ? 3 : 0);

/** Runs `use` on the text from an offset, with ever more of it until `use` has found enough or has seen all. */
export function sampleText<T>(
  source: Source,
  from: Readonly<{ offset: number; bytes: number; newline: number }>,
  use: (text: TextBuffer, region: Region, isAll: boolean) => T | undefined,
): T | undefined {
  const [owner, reader] = [openOwner(), new SourceReader(source)];
  try {
    const region = Region.open(owner);
    const text = new TextBuffer(reader, region);
    for (let { bytes } = from; ; bytes *= 4) {
      text.load(from.offset, bytes, from.newline);
      const isAll = from.offset + bytes >= source.size || bytes > LONGEST_ROW;
      const found = use(text, region, isAll);
      if (found !== undefined || isAll) return found;
    }
  } finally {
    reader.close();
    closeOwner(owner);
  }
}

export function textFile(source: Source, schema: TextSchema, settings: Settings): InputFile {
  const { columns, layout, first, bytesPerRow } = schema;
  const cut = cutIntoPieces(source, first, settings.min_chunk_bytes_for_parallel_parsing);
  const misfit = new BigInt64Array(new SharedArrayBuffer(8));
  const plan: TextPlan = { decoder: "text", source, pieces: cut.starts.length - 1, ...layout, cut, misfit };
  return {
    columns,
    source,
    rows: Math.ceil((source.size - first) / Math.max(bytesPerRow, 1)),
    exact: false,
    bytes: source.size,
    plan: () => plan,
    async widen() {
      const offset = Number(Atomics.exchange(misfit, 0, 0n)) - 1;
      const wider = offset < 0 ? undefined : await schema.including?.(offset);
      const isSame = (other: readonly NamedType[]): boolean =>
        other.length === columns.length && other.every(({ type }, i) => sameType(type, columns[i].type));
      return wider && !isSame(wider.columns) ? textFile(source, wider, settings) : undefined;
    },
  };
}

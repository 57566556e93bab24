import { closeOwner, openOwner } from "../../../columns/allocator.js";
import { Region } from "../../../columns/region.js";
import { readSource, type Source, SourceReader } from "../source.js";
import { LONGEST_ROW, TextBuffer } from "./pieces.js";

/** Types are guessed from this much of a file. A later value that does not fit widens them. */
export const SAMPLE_BYTES = 96 * 1024;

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
    for (let { bytes } = from; ; bytes = Math.min(4 * bytes, LONGEST_ROW)) {
      text.load(from.offset, bytes, from.newline);
      const isAll = from.offset + bytes >= source.size || bytes >= LONGEST_ROW;
      const found = use(text, region, isAll);
      if (found !== undefined || isAll) return found;
    }
  } finally {
    reader.close();
    closeOwner(owner);
  }
}

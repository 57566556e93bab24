import { checksumOfTypes, decodeFrame, FRAME_HEAD_BYTES } from "../../formats/binary/records.js";
import { types } from "../../types/data-type.js";
import type { Batch, WireColumn } from "../link.js";

/** What a result that fails after it has begun ends in. */
const EXCEPTION = /__exception__\r\n\w+\r\n(.*)\n\d+ \w+\r\n__exception__/s;

/** The frames of an answer in GlasshouseRecords. A query of no columns is answered with a 1 for each row. */
export async function* batchesOf(answer: AsyncIterable<Buffer>, columns: readonly WireColumn[]): AsyncGenerator<Batch> {
  const declared = columns.length > 0 ? columns.map(({ type }) => type) : [types.UInt8];
  const checksum = checksumOfTypes(declared);
  let [chunks, size, needed]: [Buffer[], number, number] = [[], 0, FRAME_HEAD_BYTES];
  for await (const chunk of answer) {
    chunks.push(chunk);
    size += chunk.length;
    if (size < needed) continue;
    let bytes = Buffer.concat(chunks);
    for (needed = FRAME_HEAD_BYTES; bytes.length >= needed && bytes.readUInt32LE(0) === checksum; ) {
      needed += bytes.readUInt32LE(4);
      if (bytes.length < needed) break;
      const frame = bytes.subarray(FRAME_HEAD_BYTES, needed);
      yield (region) => {
        const block = decodeFrame(frame, declared, region);
        return columns.length > 0 ? block : { rows: block.rows, columns: [] };
      };
      [bytes, needed] = [bytes.subarray(needed), FRAME_HEAD_BYTES];
    }
    if (bytes.length >= needed) {
      if (!bytes.toString("latin1", 0, FRAME_HEAD_BYTES).startsWith("\r\n__exc"))
        throw new Error("its answer does not have the types that were asked for");
      const [, message] = EXCEPTION.exec(bytes.toString()) ?? [];
      if (message) throw new Error(message.slice(0, 2000));
    }
    [chunks, size] = [[bytes], bytes.length];
  }
  if (size > 0) throw new Error("its answer broke off");
}

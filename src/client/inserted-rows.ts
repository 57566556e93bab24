import { fail } from "../common/errors.js";
import type { InsertData, InsertRow } from "../engine/api.js";
import { encodeValue } from "./wire.js";

const FRAME_CHARACTERS = 256 * 1024;

function* rowsOfColumns(data: Readonly<Record<string, ArrayLike<unknown>>>): Generator<InsertRow, void> {
  const columns = Object.entries(data);
  const rows = columns[0]?.[1]?.length ?? 0;
  for (const [name, values] of columns) {
    if (typeof values !== "object" || typeof values?.length !== "number") {
      fail("BAD_ARGUMENTS", `Column ${name} is not an array`, { hint: "to insert one row, put it in an array" });
    }
    if (values.length !== rows) {
      fail(
        "SIZES_OF_ARRAYS_DONT_MATCH",
        `Column ${name} has ${values.length} values, and ${columns[0][0]} has ${rows}`,
      );
    }
  }
  for (let row = 0; row < rows; row++) yield Object.fromEntries(columns.map(([name, values]) => [name, values[row]]));
}

/** The bodies of an insert's D frames: each a JSON array of encoded rows. */
export async function* rowFrames(data: InsertData): AsyncGenerator<Buffer, void> {
  let texts: string[] = [];
  let characters = 0;
  const isFullAfter = (row: InsertRow): boolean => {
    characters += texts[texts.push(JSON.stringify(encodeValue(row))) - 1].length;
    return characters >= FRAME_CHARACTERS;
  };
  const take = (): Buffer => {
    const body = Buffer.from(`[${texts}]`);
    [texts, characters] = [[], 0];
    return body;
  };
  if (Symbol.asyncIterator in data) {
    for await (const row of data) if (isFullAfter(row)) yield take();
  } else {
    for (const row of Symbol.iterator in data ? data : rowsOfColumns(data)) if (isFullAfter(row)) yield take();
  }
  yield take();
}

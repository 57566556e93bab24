/** The things that rows can be read from in a format. */
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { fail } from "../../common/errors.js";
import { encodeText } from "../../common/utf8.js";
import { expandGlob, isGlob } from "../../formats/input/glob.js";
import type { RangeReader } from "../../formats/input/ranges.js";
import { failToOpen, memorySource, type Source } from "../../formats/input/source.js";
import type { StatementContext } from "../context.js";

/** `name` is what errors and `_path` show. It gives the format and the compression, unless they are named. */
export type FileInput = Readonly<
  { name: string } & (
    | { source: Source }
    // With `ranges`, only the parts of a Parquet file that a query needs are fetched.
    | { stream(): AsyncIterable<Uint8Array>; ranges?: RangeReader }
  )
>;

/** The inputs are looked for once in a statement for each `key`, however often it starts again. */
export type InputList = Readonly<{
  key: string;
  isGlob?: boolean;
  find(): readonly FileInput[] | Promise<readonly FileInput[]>;
}>;

export const STANDARD_INPUT = "-";

export function textInput(text: string): InputList {
  const name = "The data";
  return { key: `text ${text}`, find: () => [{ name, source: memorySource(name, encodeText(text)) }] };
}

/** The bytes that came with the request: standard input, or the body of an HTTP request. */
export function requestInput({ request }: StatementContext): InputList {
  const stream = request.input ?? fail("BAD_ARGUMENTS", "The statement needs data, and none came with it");
  return { key: STANDARD_INPUT, find: () => [{ name: "The input", stream }] };
}

async function localFile(name: string, path: string): Promise<FileInput> {
  const found = await stat(path).catch((cause) => failToOpen(name, cause));
  if (found.isFile()) return { name, source: { name, path, size: found.size } };
  if (found.isDirectory()) fail("CANNOT_OPEN_FILE", `${name} is a folder`, { hint: `its files are '${name}/**'` });
  async function* stream(): AsyncIterable<Uint8Array> {
    try {
      yield* createReadStream(path);
    } catch (cause) {
      failToOpen(name, cause);
    }
  }
  return { name, stream };
}

/** A path as a user wrote it. It is a pattern only if no file has that very name. */
export function pathInput(path: string, context: StatementContext): InputList {
  if (path === STANDARD_INPUT) return requestInput(context);
  const resolved = context.filePath(path);
  const find = async (): Promise<FileInput[]> => {
    if (!isGlob(path) || (await stat(resolved).catch(() => undefined))) return [await localFile(path, resolved)];
    const names = await expandGlob(path, (part) => context.filePath(part));
    if (names.length === 0) fail("FILE_DOESNT_EXIST", `No file matches ${path}`);
    return Promise.all(names.map((name) => localFile(name, context.filePath(name))));
  };
  return { key: `path ${path}`, isGlob: isGlob(path), find };
}

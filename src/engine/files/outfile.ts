import { type FileHandle, mkdir, open, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { fail, GlasshouseError } from "../../common/errors.js";
import { compressed, compressionOf } from "../../formats/compression/streams.js";
import { reasonOf } from "../../formats/input/source.js";
import { formatOfPath } from "../../formats/names.js";
import { outputFormats } from "../../formats/output/index.js";
import type { StatementContext } from "../context.js";
import { encodeInLanes } from "../output.js";
import type { Result } from "../result.js";

export type Outfile = Readonly<{
  path: string;
  format?: string;
  compression?: string;
  /** Without one, the file must not exist. */
  mode?: "append" | "truncate";
}>;

/** A file of delimited fields is of little use without its names, but ClickHouse's users expect none. */
function formatForPath(path: string, { settings }: StatementContext): string {
  const format = formatOfPath(compressionOf(path, "none").innerPath) ?? "TSV";
  return settings.semantics === "standard" && (format === "CSV" || format === "TSV") ? `${format}WithNames` : format;
}

const FLUSH_BYTES = 8 * 2 ** 20;

/** The disk works while the rest is made, so that little is left to wait for at the end. */
async function writeDurably(file: FileHandle, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  let [unflushed, isFlushing, flushed] = [0, false, Promise.resolve()];
  for await (const chunk of chunks) {
    await file.writeFile(chunk);
    unflushed += chunk.length;
    if (unflushed < FLUSH_BYTES || isFlushing) continue;
    [unflushed, isFlushing] = [0, true];
    flushed = file.datasync().then(() => {
      isFlushing = false;
    });
    // A failure stops further flushes, and is thrown below.
    flushed.catch(() => {});
  }
  await flushed;
  await file.datasync();
}

/** A compressor holds on to its input. */
async function* copies(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  for await (const chunk of chunks) yield Buffer.from(chunk);
}

/** The file appears whole or not at all, and one that it replaces stays until then. */
async function replaceFile(path: string, mode: number | undefined, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const partial = join(dirname(path), `.${basename(path).slice(0, 100)}.${crypto.randomUUID()}`);
  await mkdir(dirname(path), { recursive: true });
  const file = await open(partial, "wx", mode);
  try {
    await writeDurably(file, chunks);
    await rename(partial, path);
  } finally {
    await file.close();
    await rm(partial, { force: true });
  }
}

/** After a failure the file is cut back to `size`, if it has one. */
async function appendToFile(path: string, size: number | undefined, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const file = await open(path, "a");
  try {
    for await (const chunk of chunks) await file.writeFile(chunk);
  } catch (error) {
    if (size !== undefined) await file.truncate(size);
    throw error;
  } finally {
    await file.close();
  }
}

export async function writeFile(result: Result, outfile: Outfile, context: StatementContext): Promise<void> {
  const { path: name, mode } = outfile;
  const path = context.filePath(name);
  const { compression } = compressionOf(name, outfile.compression);
  const existing = await stat(path).catch(() => undefined);
  const continues = mode === "append" && Boolean(existing?.size);
  const named = outfile.format ?? formatForPath(name, context);
  const format = continues ? named.replace(/WithNames(AndTypes)?$/i, "") : named;
  if (existing?.isFile() && !mode)
    fail("FILE_ALREADY_EXISTS", `File ${name} exists already`, { hint: "add TRUNCATE or APPEND after its name" });
  if (outputFormats.get(format).isWhole && continues)
    fail("CANNOT_APPEND_TO_FILE", `Nothing can be appended to ${name}, which is in ${format}`);
  // Unless ClickHouse's format is asked for by name, NULL is the empty field that other programs expect.
  if (
    !outfile.format &&
    context.settings.semantics === "standard" &&
    context.settings.format_csv_null_representation === "\\N"
  )
    context.settings = { ...context.settings, format_csv_null_representation: "" };
  let rows = 0;
  const plain = encodeInLanes(result, format, context, (more) => {
    rows += more;
  });
  const chunks = compression ? compressed(copies(plain), compression) : plain;
  try {
    if (existing && !existing.isFile()) await appendToFile(path, undefined, chunks);
    else if (continues) await appendToFile(path, existing?.size, chunks);
    else await replaceFile(existing ? await realpath(path) : path, existing?.mode, chunks);
  } catch (cause) {
    if (cause instanceof GlasshouseError || !("syscall" in Object(cause))) throw cause;
    fail("CANNOT_WRITE_TO_FILE_DESCRIPTOR", `Cannot write ${name}: ${reasonOf(cause)}`, { cause });
  }
  context.rowsWritten += rows;
}

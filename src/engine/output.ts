import type { Block } from "../columns/vector.js";
import { present } from "../common/errors.js";
import { loadZstd } from "../formats/compression/zstd-module.js";
import { terminalFilter } from "../formats/output/display.js";
import { outputFormats } from "../formats/output/index.js";
import type { FormatWriter, Terminal } from "../formats/output/writer.js";
import { breathe } from "../pipeline/runtime/scheduler.js";
import { partOf } from "../pipeline/steps/encode.js";
import type { StatementContext } from "./context.js";
import { Extremes } from "./extremes.js";
import type { Result } from "./result.js";
import type { Started } from "./session.js";

/** Takes a chunk of output. While its promise is pending, the query waits. */
export type ByteSink = (chunk: Buffer) => unknown;

/** Runs a statement to its end and drops its rows. */
export async function drain(result: Result | undefined): Promise<void> {
  if (result) for await (const _ of result.blocks);
}

/** Each group of chunks is made as it is taken, and must be used up before the next is asked for. */
async function* chunkGroups(
  result: Result,
  first: FormatWriter,
  open: () => FormatWriter | Promise<FormatWriter>,
  context: StatementContext,
): AsyncGenerator<Iterable<Buffer>, void> {
  let writer = first;
  let holdsRows = false;
  const extremes = context.settings.extremes && writer.extremes ? new Extremes(result.columns) : undefined;
  for await (const block of result.blocks) {
    context.throwIfCancelled();
    extremes?.add(block);
    if (!result.isLive) {
      if (block.rows > 0) yield writer.write(block);
      continue;
    }
    const chunks = [...writer.write(block)];
    holdsRows = (holdsRows || block.rows > 0) && chunks.every(({ length }) => length === 0);
    yield chunks;
    // A format that waits for all the rows, as a table does, is written whole for each part of a live result.
    if (block.rows === 0 && holdsRows) {
      for await (const chunk of writer.finish(context.stats)) yield [chunk];
      [writer, holdsRows] = [await open(), false];
    }
  }
  if (writer.totals && result.totals) for await (const block of result.totals()) yield writer.totals(block);
  const bounds = extremes?.block(context.openRegion());
  if (bounds) writer.extremes?.(bounds);
  context.throwIfClosed();
  const ending = writer.finish(context.stats);
  if (Symbol.iterator in ending) yield ending;
  else for await (const chunk of ending) yield [chunk];
}

/** A result's bytes, none of the chunks empty. The query runs as they are taken. */
async function* encodeResult(
  result: Result,
  format: string,
  context: StatementContext,
  terminal?: Terminal,
): AsyncGenerator<Buffer, void> {
  const settings = terminal?.hasColours ? { ...context.settings, output_format_pretty_color: true } : context.settings;
  const open = () =>
    outputFormats
      .get(format)
      .open({ columns: result.columns, settings, terminal, openRegion: () => context.openRegion() });
  const writer = await open();
  const filter = terminal && !writer.isSafeOnTerminal ? terminalFilter() : undefined;
  context.throwIfClosed();
  for await (const chunks of chunkGroups(result, writer, open, context)) {
    context.throwIfCancelled();
    for (const chunk of chunks) {
      const shown = filter?.(chunk) ?? chunk;
      if (shown.length > 0) yield shown;
      const pause = breathe();
      if (pause) await pause;
      context.throwIfCancelled();
    }
  }
}

/**
 * As `encodeResult`, on the query's own threads if the format and the result allow that. A chunk lasts until the next is
 * asked for. `count` hears of all rows.
 */
export async function* encodeInLanes(
  result: Result,
  format: string,
  context: StatementContext,
  count?: (rows: number) => void,
): AsyncGenerator<Buffer, void> {
  const [{ columns, encode, totals }, { settings }] = [result, context];
  const { encoder, open } = outputFormats.get(format);
  async function* counted(): AsyncIterable<Block> {
    for await (const block of result.blocks) {
      count?.(block.rows);
      yield block;
    }
  }
  if (!encoder || !encode || totals || settings.extremes)
    return yield* encodeResult({ ...result, blocks: counted() }, format, context);
  const writer = await open({ columns, settings, openRegion: () => context.openRegion() });
  const needsZstd = encoder === "parquet" && settings.output_format_parquet_compression_method === "zstd";
  const zstd = needsZstd ? await loadZstd() : undefined;
  const named = columns.map(({ name, type }) => ({ name, type }));
  for await (const block of encode({ encoder, columns: named, settings, zstd })) {
    context.throwIfCancelled();
    const part = partOf(block);
    count?.(part.rows);
    yield* present(writer.append?.(part), "writer of parts");
  }
  context.throwIfClosed();
  yield* writer.finish(context.stats);
}

/** Writes a statement's rows, if it has any, in the format that it names or else in `defaultFormat`. */
export async function formatResult(
  { statement, result, context }: Started,
  defaultFormat: string,
  sink: ByteSink,
  terminal?: Terminal,
): Promise<void> {
  if (!result) return;
  const format = statement.output?.format?.text ?? result.format ?? defaultFormat;
  if (result.isLarge && !terminal && outputFormats.get(format).encoder) {
    for await (const chunk of encodeInLanes(result, format, context))
      if (chunk.length > 0) await sink(Buffer.from(chunk));
  } else for await (const chunk of encodeResult(result, format, context, terminal)) await sink(chunk);
}

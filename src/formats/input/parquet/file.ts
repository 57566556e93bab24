import { setImmediate as nextTurn } from "node:timers/promises";
import type { ColumnMetaData, FileMetaData, ParquetParsers } from "hyparquet";
import { fail, GlasshouseError } from "../../../common/errors.js";
import { expect } from "../../binary/damage.js";
import { loadZstd } from "../../compression/zstd-module.js";
import { distinctNames } from "../../javascript/rows.js";
import {
  type InputFile,
  type InputFormat,
  type InputOptions,
  type InputSet,
  isAbsence,
  type PieceFacts,
} from "../format.js";
import { KnownFiles } from "../known-files.js";
import { matchColumns, typedFormat } from "../matching.js";
import { readSource, type Source } from "../source.js";
import type { Spool } from "../spool.js";
import { FarTimes } from "./far-times.js";
import { type Chunk, type Leaf, leavesOf, type ParquetPlan, type RowGroup, type SchemaNode } from "./plan.js";
import { readSchema } from "./schema.js";
import { boundsOf, STORED_FORMS } from "./statistics.js";

const TRAILER_BYTES = 8;

type Footer = Readonly<{ metadata: FileMetaData; wasKnown: boolean; fields: ReadonlyMap<string, SchemaNode> }>;

const knownFiles = new KnownFiles<FileMetaData>();

async function readMetadata(source: Source, spool: Spool): Promise<{ layout: FileMetaData; weight: number }> {
  const { parquetMetadata } = await import("hyparquet/src/metadata.js");
  await spool.fetch(source, source.size - TRAILER_BYTES, TRAILER_BYTES);
  const trailer = readSource(source, Math.max(source.size - TRAILER_BYTES, 0), TRAILER_BYTES);
  expect(trailer.toString("latin1", 4) !== "PARE", "it is encrypted");
  expect(trailer.toString("latin1", 4) === "PAR1", "it does not end in PAR1, so it is of another format or is cut off");
  const length = trailer.readUInt32LE() + TRAILER_BYTES;
  expect(length <= source.size, "its footer is longer than the file");
  await spool.fetch(source, source.size - length, length);
  const metadata = parquetMetadata(readSource(source, source.size - length, length).buffer, {
    geoparquet: false,
    parsers: STORED_FORMS as ParquetParsers,
  });
  expect(
    metadata.schema.every(({ name }) => typeof name === "string"),
    "a column has no name",
  );
  const isPlaced = (chunk: ColumnMetaData): boolean =>
    [chunk.data_page_offset, chunk.dictionary_page_offset ?? 0, chunk.total_compressed_size].every(
      (bytes) => Number(bytes) >= 0 && Number(bytes) <= source.size,
    );
  expect(
    metadata.row_groups.every(({ columns }) => columns.every(({ meta_data: chunk }) => !chunk || isPlaced(chunk))),
    "a column lies outside the file",
  );
  return { layout: metadata, weight: length };
}

async function readFooter(source: Source, spool: Spool, times: FarTimes): Promise<Footer> {
  const { parquetSchema } = await import("hyparquet/src/metadata.js");
  try {
    const { layout: metadata, wasKnown } = await knownFiles.layoutOf(source, () => readMetadata(source, spool));
    const fields = readSchema(parquetSchema(metadata), (leaf) => times.fit(leaf, metadata));
    const names = distinctNames(fields.map(({ name }) => name));
    const leaves = fields.flatMap(({ node }) => leavesOf(node));
    const isWhole = ({ columns, num_rows: rows }: FileMetaData["row_groups"][number]): boolean =>
      rows >= 0 && rows < 2 ** 40 && leaves.every(({ index }) => (columns[index]?.meta_data?.num_values ?? -1) >= rows);
    expect(metadata.row_groups.every(isWhole), "a row group lacks a column, or some of its values");
    return { metadata, wasKnown, fields: new Map(fields.map(({ node }, i) => [names[i], node])) };
  } catch (cause) {
    if (cause instanceof GlasshouseError) throw cause;
    return fail("INCORRECT_DATA", `Cannot read ${source.name} as Parquet: ${(cause as Error).message}`, { cause });
  }
}

function planGroups({ row_groups: groups }: FileMetaData, nodes: readonly SchemaNode[]): RowGroup[] {
  const leaves = nodes.flatMap(leavesOf);
  return groups.map(({ num_rows, columns }) => {
    const chunks: Record<number, Chunk> = {};
    for (const { index } of leaves) {
      const { meta_data: chunk } = columns[index];
      if (!chunk) continue;
      const [dictionary, data] = [Number(chunk.dictionary_page_offset || Infinity), Number(chunk.data_page_offset)];
      chunks[index] = {
        offset: Math.min(dictionary, data),
        length: Number(chunk.total_compressed_size),
        entries: Number(chunk.num_values),
        codec: chunk.codec,
      };
    }
    return { rows: Number(num_rows), chunks };
  });
}

async function openFile(
  source: Source,
  { metadata, wasKnown, fields }: Footer,
  { columns: declared }: InputOptions,
): Promise<InputFile> {
  const own = [...fields].map(([name, node]) => ({ name, node }));
  const nodes = new Map(matchColumns(own, declared, source).map(({ name, node }) => [name, node]));
  const hasZstd = metadata.row_groups.some(({ columns }) => columns.some((chunk) => chunk.meta_data?.codec === "ZSTD"));
  const zstd = hasZstd ? await loadZstd() : undefined;
  const pieces = metadata.row_groups.map(({ num_rows, columns }): PieceFacts => {
    const rows = Number(num_rows);
    const ofLeaf = <Fact>(name: string, fact: (chunk: ColumnMetaData, leaf: Leaf) => Fact): Fact | undefined => {
      const node = nodes.get(name);
      return node && !("children" in node) ? fact(columns[node.index].meta_data as ColumnMetaData, node) : undefined;
    };
    return {
      rows,
      bounds: (name) => ofLeaf(name, boundsOf),
      bytes: (name) => ofLeaf(name, (chunk) => Math.max(Number(chunk.total_uncompressed_size), 2 * rows)) ?? 0,
    };
  });
  const total = (size: "num_rows" | "total_byte_size"): number =>
    metadata.row_groups.reduce((sum, group) => sum + Number(group[size]), 0);
  return {
    source,
    columns: [...nodes].map(([name, { type }]) => ({ name, type })),
    fieldNames: [...fields.keys()],
    pieces,
    identity: wasKnown ? metadata : undefined,
    rows: total("num_rows"),
    exact: true,
    bytes: total("total_byte_size"),
    plan(names): ParquetPlan {
      const columns = names.map((name) => (isAbsence(name) ? undefined : nodes.get(name)));
      const groups = planGroups(
        metadata,
        columns.filter((node) => node !== undefined),
      );
      return { decoder: "parquet", source, pieces: groups.length, zstd, columns, groups };
    },
  };
}

export const parquetFormat: InputFormat = (sources, options) => {
  const times = new FarTimes(options.columns);
  const openSet = async (): Promise<InputSet> => {
    const footers = new Map<Source, Footer>();
    do {
      times.hasChanged = false;
      for (const source of sources) {
        if (source !== sources[0]) await nextTurn();
        footers.set(source, await readFooter(source, options.spool, times));
      }
    } while (times.hasChanged && sources.length > 1);
    const set = await typedFormat((source) => openFile(source, footers.get(source) as Footer, options))(
      sources,
      options,
    );
    return times.mayWiden ? { ...set, widen: async () => (times.widen() ? openSet() : undefined) } : set;
  };
  return openSet();
};

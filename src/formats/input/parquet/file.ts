import type { FileMetaData } from "hyparquet";
import { fail, GlasshouseError } from "../../../common/errors.js";
import { distinctNames } from "../../javascript/rows.js";
import { type InputFormat, isAbsence } from "../format.js";
import { findColumn } from "../matching.js";
import { readSource, type Source } from "../source.js";
import { type Chunk, expect, leavesOf, type ParquetPlan, type RowGroup, type SchemaNode } from "./plan.js";
import { readSchema } from "./schema.js";

const TRAILER_BYTES = 8;

type Footer = Readonly<{ metadata: FileMetaData; fields: ReadonlyMap<string, SchemaNode> }>;

async function readFooter(source: Source): Promise<Footer> {
  const { parquetMetadata, parquetSchema } = await import("hyparquet/src/metadata.js");
  try {
    const trailer = readSource(source, Math.max(source.size - TRAILER_BYTES, 0), TRAILER_BYTES);
    expect(trailer.toString("latin1", 4) !== "PARE", "it is encrypted");
    expect(
      trailer.toString("latin1", 4) === "PAR1",
      "it does not end in PAR1, so it is of another format or is cut off",
    );
    const length = trailer.readUInt32LE() + TRAILER_BYTES;
    expect(length <= source.size, "its footer is longer than the file");
    const metadata = parquetMetadata(readSource(source, source.size - length, length).buffer, { geoparquet: false });
    const fields = readSchema(parquetSchema(metadata));
    const names = distinctNames(fields.map(({ name }) => name));
    const leaves = fields.flatMap(({ node }) => leavesOf(node));
    const isWhole = ({ columns }: FileMetaData["row_groups"][number]): boolean =>
      leaves.every(({ index }) => columns[index]?.meta_data);
    expect(metadata.row_groups.every(isWhole), "a row group lacks a column");
    return { metadata, fields: new Map(fields.map(({ node }, i) => [names[i], node])) };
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
      chunks[index] = { offset: Math.min(dictionary, data), entries: Number(chunk.num_values), codec: chunk.codec };
    }
    return { rows: Number(num_rows), chunks };
  });
}

export const parquetFormat: InputFormat = async (source, { columns: declared }) => {
  const { metadata, fields } = await readFooter(source);
  const own = [...fields].map(([name, node]) => ({ name, node }));
  const matched = declared?.flatMap(({ name }) => {
    const found = findColumn(own, name);
    return found ? [{ name, node: found.node }] : [];
  });
  if (matched?.length === 0) {
    fail("THERE_IS_NO_COLUMN", `${source.name} has none of the columns that are asked for`, {
      hint: `it has ${[...fields.keys()].join(", ")}`,
    });
  }
  const nodes = new Map((matched ?? own).map(({ name, node }) => [name, node]));
  const total = (size: "num_rows" | "total_byte_size"): number =>
    metadata.row_groups.reduce((sum, group) => sum + Number(group[size]), 0);
  return {
    source,
    columns: [...nodes].map(([name, { type }]) => ({ name, type })),
    rows: total("num_rows"),
    exact: true,
    bytes: total("total_byte_size"),
    plan(names): ParquetPlan {
      const columns = names.map((name) => (isAbsence(name) ? undefined : nodes.get(name)));
      const groups = planGroups(
        metadata,
        columns.filter((node) => node !== undefined),
      );
      return { decoder: "parquet", source, pieces: groups.length, columns, groups };
    },
  };
};

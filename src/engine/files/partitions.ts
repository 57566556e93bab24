/** The columns that files' paths give: `_path`, `_file`, and one for each folder that is named `key=value`, as Hive's are. */
import { basename } from "node:path";
import { unescape as decodeUrl } from "node:querystring";
import { fail } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import { constant } from "../../expressions/build.js";
import type { Constant } from "../../expressions/expression.js";
import { guessType } from "../../formats/input/text/guess.js";
import { importOptions } from "../../formats/input/text/spelling.js";
import { type NamedType, typeName, types } from "../../types/data-type.js";
import { parseValue } from "../../types/parse-value.js";

const NULL_PARTITIONS = ["__HIVE_DEFAULT_PARTITION__", "NULL"];

export const PATH_COLUMNS: readonly NamedType[] = ["_path", "_file"].map((name) => ({ name, type: types.String }));

function partitionsOf(path: string): Map<string, string | null> {
  const pairs = [...path.matchAll(/(?<=^|\/)([^/=]+)=([^/]*)(?=\/)/g)];
  return new Map(
    pairs.map(([, key, value]) => [decodeUrl(key), NULL_PARTITIONS.includes(value) ? null : decodeUrl(value)]),
  );
}

/** The keys in any of the paths, under their declared types or else under those that hold their values. */
export function partitionColumns(
  paths: readonly string[],
  declared: readonly NamedType[] | undefined,
  settings: Settings,
): NamedType[] {
  const all = settings.use_hive_partitioning ? paths.map(partitionsOf) : [];
  return [...new Set(all.flatMap((partitions) => [...partitions.keys()]))].map((name) => {
    const texts = new Set(all.flatMap((partitions) => partitions.get(name) ?? []));
    const type = declared?.find((column) => column.name === name)?.type;
    return { name, type: type ?? guessType([...texts], importOptions(settings, true)) };
  });
}

export function pathConstants(path: string, columns: readonly NamedType[], settings: Settings): Map<string, Constant> {
  const texts = partitionsOf(path).set("_path", path).set("_file", basename(path));
  const constantFor = ({ name, type }: NamedType): Constant => {
    const text = texts.get(name) ?? null;
    const value =
      text === null ? (type.nullable ? null : undefined) : parseValue(text, type, importOptions(settings, false));
    return value === undefined
      ? fail("CANNOT_PARSE_TEXT", `${path}: cannot read ${name}=${text} as ${typeName(type)}`)
      : constant(type, value);
  };
  return new Map(columns.map((column) => [column.name, constantFor(column)]));
}

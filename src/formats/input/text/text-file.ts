/** What all text formats share: the encoding, one guess of the types for all files, and widening it. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { fail } from "../../../common/errors.js";
import type { Settings } from "../../../common/settings.js";
import type { NamedType } from "../../../types/data-type.js";
import type { Json } from "../../../types/json.js";
import { type InputFile, type InputFormat, type InputOptions, type InputSet, withoutAbsence } from "../format.js";
import { chunksOf, readSource, type Source } from "../source.js";
import type { TextPlan, TextSyntax } from "./decoder.js";
import { cutIntoPieces } from "./pieces.js";
import { SAMPLE_BYTES } from "./sampling.js";
import { type Reading, readingsOf } from "./spelling.js";

/** Some values of each column, by its name. */
export type Evidence = ReadonlyMap<string, readonly Json[]>;

/** What the start of one file shows. */
export type TextHead = Readonly<{
  /** It may end before the file does. */
  source: Source;
  syntax: TextSyntax;
  /** The offset of the first row. */
  first: number;
  bytesPerRow: number;
  /** The column that each field of a row is read into. Without it, rows name their fields. */
  fields?: readonly (string | undefined)[];
  /** The types that the file itself declares. */
  columns?: readonly NamedType[];
  evidence: Evidence;
  /** Of the rows in about `bytes` from the start of one. */
  sample(offset: number, bytes: number): Evidence;
}>;

export type HeadReader = (source: Source, sampleBytes: number, options: InputOptions) => TextHead | Promise<TextHead>;

/** Files after the first mostly confirm what it showed. */
const SMALL_SAMPLE_BYTES = 4096;
const PROBES = 48;

const UTF_16_MARKS: Readonly<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };

function decoderFor(label: string): TextDecoder {
  try {
    return new TextDecoder(label, { fatal: true });
  } catch (cause) {
    return fail("BAD_ARGUMENTS", `Unknown encoding '${label}'`, { hint: "use a name such as 'windows-1252'", cause });
  }
}

/** The source in UTF-8, from the encoding that the setting or its byte-order mark names. */
async function inUtf8(source: Source, { settings, spool }: InputOptions): Promise<Source> {
  const label = settings.input_format_encoding || UTF_16_MARKS[readSource(source, 0, 2).toString("hex")];
  const decoder = label && label !== "binary" ? decoderFor(label) : undefined;
  if (!decoder || decoder.encoding === "utf-8") return source;
  const decode = (chunk?: Uint8Array): Buffer => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch (cause) {
      return fail("INCORRECT_DATA", `${source.name} is not valid ${decoder.encoding}`, { cause });
    }
  };
  async function* decoded(): AsyncIterable<Buffer> {
    for await (const chunk of chunksOf(source)) yield decode(chunk);
    yield decode();
  }
  return spool.keep(source.name, decoded());
}

function merged(all: readonly Evidence[]): Evidence {
  const lists = new Map<string, (readonly Json[])[]>();
  for (const [name, values] of all.flatMap((evidence) => [...evidence])) {
    lists.get(name)?.push(values) ?? lists.set(name, [values]);
  }
  return new Map([...lists].map(([name, parts]) => [name, parts.flat(1)]));
}

/** Rows from all over the files. A line end inside quotes can mislead it, so they settle doubts but decide no type. */
async function probe(heads: readonly TextHead[]): Promise<Evidence> {
  const found: Evidence[] = [];
  for (const { source, sample } of heads.slice(0, PROBES)) {
    const step = Math.max(Math.ceil((source.size * heads.length) / PROBES), SMALL_SAMPLE_BYTES);
    for (let offset = step; offset < source.size; offset += step) {
      const lineEnd = readSource(source, offset, SMALL_SAMPLE_BYTES).indexOf("\n");
      if (lineEnd >= 0) found.push(sample(offset + lineEnd + 1, SMALL_SAMPLE_BYTES));
      await nextTurn();
    }
  }
  return merged(found);
}

async function findReadings(
  heads: readonly TextHead[],
  evidence: Evidence,
  options: InputOptions,
): Promise<Map<string, Reading>> {
  const declared = options.columns ?? heads[0].columns;
  const names = declared?.map(({ name }) => name) ?? [...evidence.keys()];
  const hasSemicolons = heads.some(({ syntax }) => "delimiter" in syntax && syntax.delimiter === ";".charCodeAt(0));
  const from = (known: Evidence): Promise<Reading[]> => {
    const columns = names.map((name, i) => ({ values: known.get(name) ?? [], declared: declared?.[i].type }));
    return readingsOf(columns, { settings: options.settings, hasSemicolons });
  };
  const readings = await from(evidence);
  const probed = readings.some(({ doubt }) => doubt) ? await from(merged([evidence, await probe(heads)])) : readings;
  const best = (i: number): Reading =>
    readings[i].doubt && probed[i].type.kind !== "String" ? probed[i] : readings[i];
  return new Map(names.map((name, i) => [name, best(i)]));
}

type Guess = Readonly<{ readings: ReadonlyMap<string, Reading>; inferred: boolean; settings: Settings }>;

function textFile(head: TextHead, { readings, inferred, settings }: Guess): InputFile & { misfit: BigInt64Array } {
  const { source, syntax, first, bytesPerRow, fields = [...readings.keys()] } = head;
  const cut = cutIntoPieces(source, first, settings.min_chunk_bytes_for_parallel_parsing);
  const misfit = new BigInt64Array(new SharedArrayBuffer(8));
  const present = new Set(fields);
  const optionsFor = (name: string): Reading["options"] => {
    const { options, doubt } = readings.get(withoutAbsence(name)) as Reading;
    if (!doubt) return options;
    const hint = `${doubt.hint}; or declare the column as String`;
    return fail(
      doubt.about === "dates" ? "CANNOT_PARSE_DATE" : "CANNOT_PARSE_NUMBER",
      `${source.name}, column ${withoutAbsence(name)}: ${doubt.why}`,
      { hint },
    );
  };
  return {
    source,
    misfit,
    columns: [...readings].filter(([name]) => present.has(name)).map(([name, { type }]) => ({ name, type })),
    rows: Math.ceil((source.size - first) / Math.max(bytesPerRow, 1)),
    exact: false,
    bytes: source.size,
    plan(names): TextPlan {
      const pieces = cut.starts.length - 1;
      return { decoder: "text", source, pieces, syntax, fields, inferred, options: names.map(optionsFor), cut, misfit };
    },
  };
}

async function textSet(
  heads: readonly TextHead[],
  evidence: Evidence,
  options: InputOptions,
  before?: string,
): Promise<InputSet | undefined> {
  const readings = await findReadings(heads, evidence, options);
  const signature = JSON.stringify([...readings]);
  if (signature === before || readings.size === 0) return undefined;
  const guess = { readings, inferred: !(options.columns ?? heads[0].columns), settings: options.settings };
  const files = heads.map((head) => textFile(head, guess));
  return {
    columns: [...readings].map(([name, { type }]) => ({ name, type })),
    files,
    async widen() {
      const more = files.flatMap(({ misfit }, i) => {
        const offset = Number(Atomics.exchange(misfit, 0, 0n)) - 1;
        return offset < 0 ? [] : [heads[i].sample(offset, SAMPLE_BYTES)];
      });
      return more.length > 0 ? textSet(heads, merged([evidence, ...more]), options, signature) : undefined;
    },
  };
}

export function textFormat(readHead: HeadReader): InputFormat {
  return async (sources, options) => {
    const heads: TextHead[] = [];
    for (const source of sources) {
      const isFirst = heads.length === 0;
      const bytes = isFirst && !options.columns ? SAMPLE_BYTES : SMALL_SAMPLE_BYTES;
      heads.push(await readHead(await inUtf8(source, options), bytes, options));
      await nextTurn();
    }
    return (
      (await textSet(heads, merged(heads.map(({ evidence }) => evidence)), options)) ??
      fail("CANNOT_EXTRACT_TABLE_STRUCTURE", `${sources[0].name} has no whole row from which to find its columns`, {
        hint: "is it empty or in another format, or is a quote left open?",
      })
    );
  };
}

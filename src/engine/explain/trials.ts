/**
 * Finds what a sort key or an index would do by really building it, on a sample of the table in a temporary one. So the
 * estimate comes from the same index analysis as a query's, and the statement that is advised is known to run.
 */
import type { Table } from "../../catalog/table.js";
import { type Description, type ReadDescription, stepsOf } from "../../explain/description.js";
import { type Probe, type Redesign, redesignSql, tableSql } from "../../explain/redesign.js";
import { parseExpression, parseTableName } from "../../sql/parser.js";
import { ownDialect } from "../../sql/printer/dialect.js";
import { quoteName } from "../../sql/printer.js";
import { someSyntax } from "../../sql/rewrite.js";
import type { StatementContext } from "../context.js";
import { runAside } from "./aside.js";

/** A table whose columns in question are smaller than this is taken whole. */
const MOST_SAMPLE_BYTES = 128 * 2 ** 20;
/** A granule of the sample stands for one of the table only while it has enough rows to show their spread. */
const LEAST_GRANULE_ROWS = 32;
const MOST_PARTITIONS = 50;
const ASSUMED_VALUE_BYTES = 8;

/** `map` is that of the sample, for drawing. */
export type Outcome = Readonly<{ granules: number; map: ReadDescription["map"] }>;

/** One row in `thinning` is taken; or, if `scale` is above 1, one granule in that many. */
type Sample = Readonly<{ name: string; thinning: number; scale: number }>;

let samplesMade = 0;

export function tableNamed(name: string, context: StatementContext): Table | undefined {
  const relation = context.table(parseTableName(tableSql(name)), undefined);
  return relation.kind === "table" ? relation.table : undefined;
}

export const literal = (value: string): string => ownDialect.string({ value });

const powerOfTwoFrom = (amount: number): number => 2 ** Math.max(0, Math.ceil(Math.log2(amount)));

export class Trials {
  readonly #samples = new Map<Redesign["kind"], Sample>();
  readonly #columns: readonly string[];
  readonly #sortKey: readonly string[];

  private constructor(
    private readonly context: StatementContext,
    private readonly table: Table,
    private readonly probes: readonly Probe[],
    changes: readonly Redesign[],
  ) {
    this.#sortKey = table.sortOrder?.map(({ text, descending }) => (descending ? `${text} DESC` : text)) ?? [];
    const keys = [...this.#sortKey, ...changes.flatMap((change) => change.keys)];
    const syntax = keys.map((key) => parseExpression(key.replace(/ DESC$/, "")));
    const isInKey = (name: string): boolean =>
      someSyntax(
        syntax,
        (node) => node.kind === "identifier" && node.parts[0].text.toLowerCase() === name.toLowerCase(),
      );
    const filtered = probes.flatMap(({ conditions }) => conditions.flatMap(({ columns }) => columns));
    const all = [...table.columns, ...(table.hiddenColumns ?? [])];
    this.#columns = all.map(({ name }) => name).filter((name) => filtered.includes(name) || isInKey(name));
  }

  /** Makes the samples as they are needed, and drops them after. */
  static async on<T>(
    context: StatementContext,
    table: Table,
    probes: readonly Probe[],
    changes: readonly Redesign[],
    use: (trials: Trials) => Promise<T>,
  ): Promise<T> {
    const trials = new Trials(context, table, probes, changes);
    try {
      return await use(trials);
    } finally {
      for (const { name } of trials.#samples.values())
        await runAside(context, `DROP TEMPORARY TABLE IF EXISTS ${name}`);
    }
  }

  /** What each probe would read after the change. */
  async outcomes(change: Redesign): Promise<Outcome[]> {
    const sample = await this.#sampleFor(change);
    const run = (sql: string): Promise<unknown> => runAside(this.context, sql);
    const before = change.kind === "index" ? await this.#measure(sample) : undefined;
    await run(redesignSql(change, sample.name));
    const after = await this.#measure(sample);
    if (change.kind === "index") await run(`ALTER TABLE ${sample.name} DROP INDEX ${quoteName(change.name)}`);
    else await run(`DROP TEMPORARY TABLE ${sample.name}`).then(() => this.#samples.delete("order"));
    return after.map(({ granules, map }, i) => {
      // The sample lacks the table's other indexes, so an added one is measured by the share that it leaves.
      const left = before && this.probes[i].granulesNow * Math.min(1, granules / Math.max(1, before[i].granules));
      return { granules: Math.round(left ?? granules * sample.scale), map };
    });
  }

  /** An index needs whole granules, as they are now. A new order mixes all rows, so it needs some from everywhere. */
  async #sampleFor({ kind }: Redesign): Promise<Sample> {
    const { context, table } = this;
    const statistics = table.statistics();
    const widths = this.#columns.map((name) => statistics.column(name)?.averageBytes ?? ASSUMED_VALUE_BYTES);
    const excess = powerOfTwoFrom(
      (statistics.rows * widths.reduce((sum, width) => sum + width, 0)) / MOST_SAMPLE_BYTES,
    );
    const known = this.#samples.get(kind);
    if (known) return known;
    const { parts, granuleRows } = await this.#layout();
    const thinning = kind === "order" ? Math.min(excess, powerOfTwoFrom(granuleRows / LEAST_GRANULE_ROWS)) : 1;
    const sample = { name: `_sample_${++samplesMade}`, thinning, scale: excess / thinning };
    const unit = kind === "order" ? "_part_offset" : `intDiv(_part_offset, ${granuleRows})`;
    // Sorting anew leaves one part to a partition.
    const source = kind === "order" ? "_partition_id" : "_part";
    this.#samples.set(kind, sample);
    await runAside(
      context,
      `CREATE TEMPORARY TABLE ${sample.name} ENGINE = MergeTree ${parts <= MOST_PARTITIONS ? "PARTITION BY _source" : ""}
       ORDER BY (${this.#sortKey.join(", ") || "_place"}) SETTINGS index_granularity = ${Math.ceil(granuleRows / thinning)}
       AS SELECT ${this.#columns.map((name) => `${quoteName(name)}, `).join("")} ${source} AS _source, _part_offset AS _place
       FROM ${tableSql(table.name)} WHERE intHash64(${unit}) % ${excess} = 0`,
    );
    await runAside(context, `OPTIMIZE TABLE ${sample.name} FINAL`);
    return sample;
  }

  async #layout(): Promise<Readonly<{ parts: number; granuleRows: number }>> {
    const { context, table } = this;
    const { parts } = table.scan({ columns: [], filters: [], settings: context.settings });
    return { parts: parts?.total ?? 1, granuleRows: table.granuleRows ?? context.settings.index_granularity };
  }

  async #measure({ name }: Sample): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const { conditions, readsMore } of this.probes) {
      const filter = conditions.map(({ sql }) => `(${sql})`).join(" AND ") || "true";
      const query = `SELECT ${readsMore ? "sum(_place)" : "count()"} FROM ${name} WHERE ${filter}`;
      const { rows } = await runAside(this.context, `EXPLAIN (ANALYZE, FORMAT DESCRIPTION) ${query}`);
      const description: Description = JSON.parse(rows[0][0] as string);
      const map = stepsOf(description).find(({ read }) => read)?.read?.map;
      outcomes.push({ granules: description.run?.granulesRead ?? 0, map });
    }
    return outcomes;
  }
}

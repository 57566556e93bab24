import { present } from "../common/errors.js";
import type { Call, Constant, Expression } from "../expressions/expression.js";
import { type Dialect, type KeyBatches, Refusal, type Term } from "../remote/dialect.js";
import { dialects } from "../remote/dialects/index.js";
import type { WireColumn } from "../remote/link.js";
import { printerFor } from "../remote/own-terms.js";
import { columnTerm } from "../remote/schema.js";
import { printSelect, type Select, type Source, settingsClause, tableSql } from "../remote/select.js";
import { describeServer, hostAndPort, type Server } from "../remote/server.js";
import type { TermPrinter } from "../remote/terms.js";
import { convertedValue, textOf } from "../remote/text-values.js";
import { type ArrayType, type NamedType, sameBareType, sameType, types } from "../types/data-type.js";
import { compareValues, type Value } from "../types/value.js";
import { type RemoteQuery, remoteFeed } from "./remote-feed.js";
import type { Feed, RemoteRead, ScanPlan, ScanRequest, Table, TableStatistics } from "./table.js";

/** For a view, or a table that its server has not measured yet. */
const ASSUMED_ROWS = 100_000;

/** ClickHouse takes 256 KiB of SQL. */
const LONGEST_CONDITION = 200_000;

function conditionIfExact(condition: Expression, printer: TermPrinter): string[] {
  try {
    const sql = printer.condition(condition);
    return Buffer.byteLength(sql) <= LONGEST_CONDITION ? [sql] : [];
  } catch (error) {
    if (error instanceof Refusal) return [];
    throw error;
  }
}

/** `condition` is an IN of a list. A key that is no value of the column's type is in no row. */
function inBatches(condition: Expression, { type }: Term, { size, parameters }: KeyBatches): unknown[][] {
  const { value, type: listType } = (condition as Call).args[1] as Constant;
  const { element } = listType as ArrayType;
  const texts = [...new Set(value as Value[])].sort(compareValues).flatMap((key) => {
    const own = sameBareType(element, type) ? key : convertedValue(key, element, type);
    return own === undefined ? [] : textOf(own, type);
  });
  return Array.from({ length: Math.ceil(texts.length / size) }, (_, i) =>
    parameters(texts.slice(i * size, (i + 1) * size)),
  );
}

/** What two columns have in common, as a sum and an average do, travels once. `places` finds each among the outputs. */
function distinctOutputs(
  columns: readonly NamedType[],
  terms: readonly Term[],
  output: Dialect["output"],
): { outputs: string[]; wire: WireColumn[]; places: number[] } {
  const [outputs, wire]: [string[], WireColumn[]] = [[], []];
  const places = columns.map(({ name, type }, i) => {
    const sql = output(terms[i], type);
    const known = outputs.indexOf(sql);
    if (known >= 0 && sameType(wire[known].type, type)) return known;
    wire.push({ name, type, isText: terms[i].isText === true, isCount: terms[i].isCount });
    return outputs.push(sql) - 1;
  });
  return { outputs, wire, places };
}

/** How a table serves a join. Unless `batches` is chosen, it is used only for more keys than a list can hold. */
export type Joining = Readonly<{
  note: string;
  batches?: Readonly<{ column: string; mostKeys: number; isChosen: boolean }>;
}>;

/** A virtual column of a table on shards. */
export const SHARD_NUMBER: NamedType = { name: "_shard_num", type: types.UInt32 };

export type RemoteOutput = NamedType & Readonly<{ term: Term; distinct?: number }>;

/** The rows of a query that another server runs: a whole table, or a fragment of a plan that was pushed down to it. */
export class RemoteTable implements Table {
  readonly isRemote = true;
  readonly #server: Server;

  constructor(
    readonly name: string,
    server: Server,
    readonly select: Select,
    readonly columns: readonly RemoteOutput[],
    private readonly rows: number,
    readonly refusals: RemoteRead["refusals"] = [],
    readonly joining?: Joining,
  ) {
    this.#server = server;
  }

  /** `columns` are those of `source`, in order, perhaps with other types. */
  static of(
    name: string,
    server: Server,
    source: Source,
    columns: readonly NamedType[],
    rows = ASSUMED_ROWS,
  ): RemoteTable {
    const outputs = columns.map(({ name, type }, i) => {
      const remote = source.columns[i];
      return { name, type, term: columnTerm(server, { name, type }, remote), distinct: remote.distinct };
    });
    const dialect = dialects[server.kind];
    if (source.shard && !columns.some(({ name }) => name === SHARD_NUMBER.name)) {
      // A bare number would be read as a position in GROUP BY.
      const sql = dialect.widen?.(String(source.shard.number)) ?? `materialize(toUInt32(${source.shard.number}))`;
      outputs.push({ ...SHARD_NUMBER, term: { sql, type: SHARD_NUMBER.type }, distinct: 1 });
    }
    const select = { from: tableSql(source.name, dialect), where: [], sources: [source] };
    return new RemoteTable(name, server, select, outputs, rows);
  }

  /** A getter, so that printing a plan cannot show the password. */
  get server(): Server {
    return this.#server;
  }

  with(changes: Partial<Pick<RemoteTable, "server" | "select" | "columns" | "refusals" | "joining">>): RemoteTable {
    const { name, server, select, columns, refusals, joining } = {
      ...(this as RemoteTable),
      server: this.server,
      ...changes,
    };
    return new RemoteTable(name, server, select, columns, this.rows, refusals, joining);
  }

  /** The same table, with reasons why the steps above it run here. */
  withRefusals(more: RemoteRead["refusals"]): RemoteTable {
    return this.with({ refusals: [...this.refusals, ...more] });
  }

  /** The other engines have one version of each row. */
  final(): RemoteTable {
    const { server, select } = this;
    const hasFinal = server.kind === "ClickHouse" || server.kind === "Glasshouse";
    return hasFinal ? this.with({ select: { ...select, from: `${select.from} FINAL` } }) : this;
  }

  get mostLookupKeys(): number | undefined {
    return this.joining?.batches?.mostKeys;
  }

  /** A condition can be added to its WHERE. */
  get takesConditions(): boolean {
    return !this.select.groupBy && this.select.limit === undefined;
  }

  output(name: string): RemoteOutput {
    return present(
      this.columns.find((column) => column.name === name),
      `remote column ${name}`,
    );
  }

  statistics(): TableStatistics {
    const column: TableStatistics["column"] = (name) => {
      const { distinct } = this.output(name);
      return distinct === undefined ? undefined : { distinct: Math.min(distinct, this.rows), exact: false };
    };
    return { rows: this.rows, exact: false, column };
  }

  scan({ columns }: ScanRequest): ScanPlan {
    const { server, select, rows, joining } = this;
    const { output, endOfRow, settings, keyBatches } = dialects[server.kind];
    const terms = columns.map(({ name }) => this.output(name).term);
    const { outputs, wire, places } = distinctOutputs(columns, terms, output);
    if (endOfRow) outputs.push(endOfRow);
    // Of an aggregation whose results are all unused, only the rows count.
    if (outputs.length === 0 && select.groupBy && server.kind === "Glasshouse") outputs.push("toUInt8(count() > 0)");
    const print = (where: readonly string[], list = outputs): string =>
      printSelect({ ...select, where: [...select.where, ...where] }, list) +
      settingsClause(settings?.(select.conventions));
    const run = { rows: 0, bytes: 0, ms: 0 };
    const feedOf = (sql: string, batches?: RemoteQuery["batches"]): Feed =>
      remoteFeed({ server, sources: select.sources, sql, columns: wire, places, batches }, run);
    const key = joining?.batches && this.output(joining.batches.column).term;
    const batchSql = key && keyBatches && print([keyBatches.condition(key)], outputs.map(keyBatches.output));
    const narrowed = (condition: Expression): Feed => {
      const printer = printerFor(server, new Map(columns.map(({ id }, i) => [id, terms[i]])), select.conventions);
      const where = this.takesConditions && !joining?.batches?.isChosen ? conditionIfExact(condition, printer) : [];
      return batchSql && where.length === 0
        ? feedOf(batchSql, inBatches(condition, key, keyBatches))
        : feedOf(print(where));
    };
    const sql = (joining?.batches?.isChosen && batchSql) || print([]);
    const { shard } = select.sources[0];
    return {
      step: `ReadFrom${server.kind}`,
      processor: "Receiver",
      rows,
      bytes: rows * columns.length * 8,
      runs: [1],
      laneLimit: { lanes: 1, reason: `the rows come over one connection from ${describeServer(server)}` },
      descriptor: { kind: "received" },
      remote: { node: hostAndPort(server), sql, shard, join: joining?.note, run, refusals: this.refusals },
      feed: { ...feedOf(print([])), narrowed },
    };
  }
}

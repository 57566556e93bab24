import { present } from "../common/errors.js";
import type { Expression } from "../expressions/expression.js";
import { Refusal, type Term } from "../remote/dialect.js";
import { dialects } from "../remote/dialects/index.js";
import { printerFor } from "../remote/own-terms.js";
import { columnTerm } from "../remote/schema.js";
import { printSelect, type Select, type Source, settingsClause, tableSql } from "../remote/select.js";
import { describeServer, hostAndPort, type Server } from "../remote/server.js";
import type { TermPrinter } from "../remote/terms.js";
import type { NamedType } from "../types/data-type.js";
import { remoteFeed } from "./remote-feed.js";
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
    const select = { from: tableSql(source.name, dialects[server.kind]), where: [], sources: [source] };
    return new RemoteTable(name, server, select, outputs, rows);
  }

  /** A getter, so that printing a plan cannot show the password. */
  get server(): Server {
    return this.#server;
  }

  /** The same table, with reasons why the steps above it run here. */
  withRefusals(more: RemoteRead["refusals"]): RemoteTable {
    const { name, server, select, columns, rows, refusals } = this;
    return new RemoteTable(name, server, select, columns, rows, [...refusals, ...more]);
  }

  /** The same rows, as another server has them. */
  on(server: Server): RemoteTable {
    const { name, select, columns, rows, refusals } = this;
    return new RemoteTable(name, server, select, columns, rows, refusals);
  }

  /** The other engines have one version of each row. */
  final(): RemoteTable {
    const { name, server, select, columns, rows, refusals } = this;
    if (server.kind !== "ClickHouse" && server.kind !== "Glasshouse") return this;
    return new RemoteTable(name, server, { ...select, from: `${select.from} FINAL` }, columns, rows, refusals);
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
    const { server, select, rows } = this;
    const { output, endOfRow, settings } = dialects[server.kind];
    const terms = columns.map(({ name }) => this.output(name).term);
    const wire = columns.map(({ name, type }, i) => ({ name, type, isText: terms[i].isText === true }));
    const outputs = [...terms.map((term, i) => output(term, columns[i].type)), ...(endOfRow ? [endOfRow] : [])];
    // Of an aggregation whose results are all unused, only the rows count.
    if (outputs.length === 0 && select.groupBy && server.kind === "Glasshouse") outputs.push("toUInt8(count() > 0)");
    const print = (where: readonly string[]): string =>
      printSelect({ ...select, where: [...select.where, ...where] }, outputs) +
      settingsClause(settings?.(select.conventions));
    const sql = print([]);
    const run = { rows: 0, bytes: 0, ms: 0 };
    const feedOf = (text: string): Feed =>
      remoteFeed({ server, sources: select.sources, sql: text, columns: wire }, run);
    const narrowed = (condition: Expression): Feed => {
      const printer = printerFor(server, new Map(columns.map(({ id }, i) => [id, terms[i]])), select.conventions);
      const where = this.takesConditions ? conditionIfExact(condition, printer) : [];
      return feedOf(print(where));
    };
    return {
      step: `ReadFrom${server.kind}`,
      processor: "Receiver",
      rows,
      bytes: rows * columns.length * 8,
      runs: [1],
      laneLimit: { lanes: 1, reason: `the rows come over one connection from ${describeServer(server)}` },
      descriptor: { kind: "received" },
      remote: { node: hostAndPort(server), sql, shard: select.sources[0].shard, run, refusals: this.refusals },
      feed: { ...feedOf(sql), narrowed },
    };
  }
}

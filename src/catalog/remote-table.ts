import { present } from "../common/errors.js";
import type { Term } from "../remote/dialect.js";
import { dialects } from "../remote/dialects/index.js";
import { columnTerm } from "../remote/schema.js";
import { printSelect, type Select, type Source, tableSql } from "../remote/select.js";
import { describeServer, hostAndPort, type Server } from "../remote/server.js";
import type { NamedType } from "../types/data-type.js";
import { remoteFeed } from "./remote-feed.js";
import type { RemoteRead, ScanPlan, ScanRequest, Table, TableStatistics } from "./table.js";

/** For a view, or a table that its server has not measured yet. */
const ASSUMED_ROWS = 100_000;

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
    const { output, endOfRow } = dialects[server.kind];
    const terms = columns.map(({ name }) => this.output(name).term);
    const wire = columns.map(({ name, type }, i) => ({ name, type, isText: terms[i].isText === true }));
    const sql = printSelect(select, [...terms.map(output), ...(endOfRow ? [endOfRow] : [])]);
    const run = { rows: 0, bytes: 0, ms: 0 };
    return {
      step: `ReadFrom${server.kind}`,
      processor: "Receiver",
      rows,
      bytes: rows * columns.length * 8,
      runs: [1],
      laneLimit: { lanes: 1, reason: `the rows come over one connection from ${describeServer(server)}` },
      descriptor: { kind: "received" },
      remote: { node: hostAndPort(server), sql, shard: select.sources[0].shard, run, refusals: this.refusals },
      feed: remoteFeed({ server, sources: select.sources, sql, columns: wire }, run),
    };
  }
}

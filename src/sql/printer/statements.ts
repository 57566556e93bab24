import { fail } from "../../common/errors.js";
import type {
  Call,
  Copy,
  CreateTable,
  CreateView,
  Explain,
  Insert,
  InsertSource,
  OutputClauses,
  Setting,
  Show,
  Statement,
  TableName,
} from "../ast.js";
import {
  dictionaryClauses,
  printAlterCommand,
  printAssignments,
  printComment,
  printElements,
  printEngine,
  printIndexType,
  printInPartition,
  printKeyItems,
  printPartition,
  storageClauses,
} from "./definitions.js";
import type { PrintOptions } from "./dialect.js";
import {
  after,
  phrase,
  printExpression,
  printList,
  printName,
  printNames,
  printSettings,
  printString,
} from "./expressions.js";
import { type Clause, indent, lines, printFrom, printQuery, printSubquery, printTableName } from "./queries.js";

const settingsClause = (settings: readonly Setting[] | undefined, o: PrintOptions): Clause =>
  settings && `SETTINGS ${printSettings(settings, o)}`;

const printTarget = (target: TableName | Call, o: PrintOptions): string =>
  target.kind === "call" ? printExpression(target, o) : printTableName(target, o);

const printCluster = ({ cluster }: Statement, o: PrintOptions): Clause =>
  cluster !== undefined && `ON CLUSTER ${/^[A-Za-z_]\w*$/.test(cluster) ? cluster : printString(cluster, o)}`;

/** PostgreSQL's `(NAME value, ...)`. */
const printOptionList = (options: readonly Setting[], o: PrintOptions): Clause =>
  options.length > 0 && `(${options.map(({ name, value }) => after(name.toUpperCase(), value, o)).join(", ")})`;

function creation(statement: Statement, object: string, name: Clause, o: PrintOptions): string {
  return phrase(
    "CREATE",
    "orReplace" in statement && statement.orReplace && "OR REPLACE",
    "temporary" in statement && statement.temporary && "TEMPORARY",
    object,
    "ifNotExists" in statement && statement.ifNotExists && "IF NOT EXISTS",
    name,
    printCluster(statement, o),
  );
}

function createTableClauses(statement: CreateTable, o: PrintOptions): Clause[] {
  const { table, elements, storage, like, query, empty, comment } = statement;
  const likeClause = like && `AS ${printTarget(like, o)}`;
  return [
    phrase(creation(statement, "TABLE", printTableName(table, o), o), !elements && likeClause),
    phrase(printElements(elements, o), elements && likeClause),
    ...storageClauses(storage, o),
    printComment(comment, o),
    query && phrase(empty && "EMPTY", "AS", printQuery(query, o)),
  ];
}

function createViewClauses(statement: CreateView, o: PrintOptions): Clause[] {
  const { view, type, to, elements, storage, populate, query, comment } = statement;
  const object = type === "plain" ? "VIEW" : `${type.toUpperCase()} VIEW`;
  return [
    phrase(creation(statement, object, printTableName(view, o), o), to && `TO ${printTableName(to, o)}`),
    printElements(elements, o),
    ...storageClauses(storage, o),
    populate && "POPULATE",
    printComment(comment, o),
    `AS ${printQuery(query, o)}`,
  ];
}

function printExplain({ form, style, options, statement }: Explain, o: PrintOptions): string {
  const head = phrase(
    "EXPLAIN",
    form === "queryTree" ? "QUERY TREE" : form?.toUpperCase(),
    style === "clickhouse" ? printSettings(options, o) : printOptionList(options, o),
    style === "ignite" && "FOR",
  );
  return lines([head, printStatement(statement, o)], o);
}

function printInsertSource(source: InsertSource, o: PrintOptions): string {
  switch (source.kind) {
    case "rows":
      return `VALUES ${source.rows.map((row) => `(${printList(row, o)})`).join(", ")}`;
    case "query":
      return printQuery(source.query, o);
    case "infile": {
      const { path, compression, format } = source;
      const compressed = compression !== undefined && `COMPRESSION ${printString(compression, o)}`;
      return phrase(after("FROM INFILE", path, o), compressed, format && `FORMAT ${format.text}`);
    }
    case "inline":
      return `FORMAT ${source.format.text}${source.data && `\n${source.data}`}`;
  }
}

function printInsert({ target, columns, settings, source, onConflict }: Insert, o: PrintOptions): string {
  const conflict =
    typeof onConflict === "object" &&
    phrase(
      "ON CONFLICT",
      onConflict.columns && `(${printNames(onConflict.columns, o)})`,
      onConflict.assignments ? `DO UPDATE SET ${printAssignments(onConflict.assignments, o)}` : "DO NOTHING",
      after("WHERE", onConflict.where, o),
    );
  return phrase(
    onConflict === "replace" ? "INSERT OR REPLACE INTO" : "INSERT INTO",
    target.kind === "call" && "FUNCTION",
    printTarget(target, o),
    columns && `(${printList(columns, o)})`,
    settingsClause(settings, o),
    printInsertSource(source, o),
    conflict,
  );
}

function printCopy({ subject, columns, direction, path, options }: Copy, o: PrintOptions): string {
  return phrase(
    "COPY",
    subject.kind === "tableName" ? printTableName(subject, o) : printSubquery(subject, o),
    columns && `(${printNames(columns, o)})`,
    direction.toUpperCase(),
    path !== undefined ? printString(path, o) : direction === "from" ? "STDIN" : "STDOUT",
    printOptionList(options, o),
  );
}

function printShow({ what, from, temporary, changed, like, where, limit }: Show, o: PrintOptions): string {
  return phrase(
    "SHOW",
    temporary && "TEMPORARY",
    changed && "CHANGED",
    what.toUpperCase(),
    from && phrase(what !== "setting" && "FROM", printTableName(from, o)),
    like && phrase(like.negated && "NOT", like.caseBlind ? "ILIKE" : "LIKE", printString(like.pattern, o)),
    after("WHERE", where, o),
    after("LIMIT", limit, o),
  );
}

const INSPECTIONS = { showCreate: "SHOW CREATE", exists: "EXISTS", checkTable: "CHECK" };

function clausesOf(statement: Statement, o: PrintOptions): Clause[] {
  const cluster = printCluster(statement, o);
  const named = (name: TableName | undefined): Clause => name && printTableName(name, o);
  switch (statement.kind) {
    case "query":
      return [printQuery(statement.query, o)];
    case "explain":
      return [printExplain(statement, o)];
    case "insert":
      return [printInsert(statement, o)];
    case "copy":
      return [printCopy(statement, o)];
    case "show":
      return [printShow(statement, o)];
    case "createTable":
      return createTableClauses(statement, o);
    case "createView":
      return createViewClauses(statement, o);
    case "createDatabase": {
      const { name, engine, settings, comment } = statement;
      const head = creation(statement, "DATABASE", printName(name, o), o);
      return [head, printEngine(engine, o), settingsClause(settings, o), printComment(comment, o)];
    }
    case "createDictionary": {
      const head = creation(statement, "DICTIONARY", named(statement.dictionary), o);
      return [head, ...dictionaryClauses(statement, o), printComment(statement.comment, o)];
    }
    case "createCluster": {
      const shards = statement.shards.map((urls) => `SHARD (${urls.map((url) => printExpression(url, o)).join(", ")})`);
      return [creation(statement, "CLUSTER", printName(statement.name, o), o), shards.join(", ")];
    }
    case "dropCluster":
      return [phrase("DROP CLUSTER", statement.ifExists && "IF EXISTS", printName(statement.name, o))];
    case "createFunction":
      return [
        phrase(creation(statement, "FUNCTION", printName(statement.name, o), o), after("AS", statement.definition, o)),
      ];
    case "createIndex": {
      const { name, table, keys, unique, hypothetical, type, granularity } = statement;
      const object = phrase(unique && "UNIQUE", hypothetical && "HYPOTHETICAL", "INDEX");
      const on = `ON ${named(table)} (${printKeyItems(keys, o).join(", ")})`;
      return [
        phrase(creation(statement, object, name && printName(name, o), o), on, printIndexType(type, granularity, o)),
      ];
    }
    case "createHypotheticalOrder":
      return [
        `CREATE HYPOTHETICAL ORDER BY (${printKeyItems(statement.keys, o).join(", ")}) ON ${named(statement.table)}`,
      ];
    case "dropHypothetical": {
      const { what, name, table, ifExists } = statement;
      if (what === "all") return ["DROP ALL HYPOTHETICAL INDEXES"];
      const object = what === "order" ? "ORDER BY" : "INDEX";
      return [
        phrase("DROP HYPOTHETICAL", object, ifExists && "IF EXISTS", name && printName(name, o), "ON", named(table)),
      ];
    }
    case "drop":
    case "detach":
    case "attach":
    case "truncate": {
      const { kind, temporary, object, ifExists, names, on } = statement;
      const guard = ifExists && (kind === "attach" ? "IF NOT EXISTS" : "IF EXISTS");
      const head = phrase(kind, temporary && "temporary", object).toUpperCase();
      return [phrase(head, guard, names.map(named).join(", "), on && `ON ${named(on)}`, cluster)];
    }
    case "rename":
    case "exchange": {
      const { kind, object, ifExists } = statement;
      const pairs = statement.pairs.map(({ from, to }) =>
        phrase(named(from), kind === "rename" ? "TO" : "AND", named(to)),
      );
      const objects = kind === "rename" ? object : object === "table" ? "tables" : "dictionaries";
      return [phrase(`${kind} ${objects}`.toUpperCase(), ifExists && "IF EXISTS", pairs.join(", "), cluster)];
    }
    case "alter": {
      const commands = statement.commands.map((command) => `(${printAlterCommand(command, o)})`);
      const head = phrase("ALTER TABLE", named(statement.table), cluster);
      return [head, o.multiline ? indent(commands.join(",\n")) : commands.join(", ")];
    }
    case "update": {
      const { table, alias, assignments, from, where } = statement;
      const head = phrase("UPDATE", named(table), cluster, alias && `AS ${printName(alias, o)}`);
      return [
        phrase(
          head,
          "SET",
          printAssignments(assignments, o),
          from && `FROM ${printFrom(from, o)}`,
          after("WHERE", where, o),
        ),
      ];
    }
    case "delete": {
      const { table, alias, from, partition, where } = statement;
      const head = phrase("DELETE FROM", named(table), cluster, alias && `AS ${printName(alias, o)}`);
      return [
        phrase(head, from && `USING ${printFrom(from, o)}`, printInPartition(partition, o), after("WHERE", where, o)),
      ];
    }
    case "optimize": {
      const { table, partition, final, cleanup, deduplicateBy: by } = statement;
      const head = phrase("OPTIMIZE TABLE", named(table), cluster, partition && printPartition(partition, o));
      const deduplicate = by && phrase("DEDUPLICATE", by.length > 0 && `BY ${printList(by, o)}`);
      return [phrase(head, final && "FINAL", cleanup && "CLEANUP", deduplicate)];
    }
    case "set":
      return [`SET ${printSettings(statement.settings, o)}`];
    case "use":
      return [`USE ${printName(statement.database, o)}`];
    case "begin":
    case "commit":
    case "rollback":
      return [
        phrase(
          statement.kind.toUpperCase(),
          statement.kind === "begin" && "TRANSACTION",
          statement.readOnly && "READ ONLY",
        ),
      ];
    case "describe":
      return [`DESCRIBE TABLE ${printFrom(statement.subject, o)}`];
    case "showCreate":
    case "exists":
    case "checkTable":
      return [phrase(INSPECTIONS[statement.kind], statement.object.toUpperCase(), named(statement.name))];
    case "system":
      return [phrase("SYSTEM", statement.action, cluster, named(statement.target))];
    case "backup":
    case "restore": {
      const { kind, object = "all", name, as, location } = statement;
      const place = after(kind === "backup" ? "TO" : "FROM", location, o);
      return [phrase(`${kind} ${object}`.toUpperCase(), named(name), as && `AS ${named(as)}`, place)];
    }
    default:
      return [
        o.source?.slice(statement.span.start, statement.span.end) ?? fail("LOGICAL_ERROR", "The source is needed"),
      ];
  }
}

function outputClauses({ outfile, format, settings }: OutputClauses, o: PrintOptions): Clause[] {
  const compression = outfile?.compression !== undefined && `COMPRESSION ${printString(outfile.compression, o)}`;
  return [
    outfile && phrase("INTO OUTFILE", printString(outfile.path, o), outfile.mode?.toUpperCase(), compression),
    format && `FORMAT ${format.text}`,
    settingsClause(settings, o),
  ];
}

export function printStatement(statement: Statement, o: PrintOptions = {}): string {
  const clauses = clausesOf(statement, o);
  const isAsWritten = clauses[0] === o.source?.slice(statement.span.start, statement.span.end);
  return lines(isAsWritten ? clauses : [...clauses, ...outputClauses(statement.output ?? {}, o)], o);
}

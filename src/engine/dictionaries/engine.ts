import { withoutPasswords } from "../../access/secrets.js";
import type { StoredSql, TableDefinition } from "../../catalog/definitions.js";
import { asGlasshouseError, GlasshouseError, present, type Span } from "../../common/errors.js";
import type * as ast from "../../sql/ast.js";
import { selectAllFrom } from "../../sql/build.js";
import { parseStatement } from "../../sql/parser.js";
import { printStatement } from "../../sql/printer.js";
import type { TableEngine } from "../table-engines/definition.js";

export const DICTIONARY_ENGINE = "Dictionary";

/** `sql` is the whole CREATE DICTIONARY. Columns are given by their positions. */
export type DictionaryOptions = StoredSql &
  Readonly<{
    /** Gives one row for each key, in the declared types. */
    rowsSql: string;
    /** Gives the row that stands for a missing key. */
    defaultsSql: string;
    source: string;
    /** Where unqualified names are looked up. */
    database: string;
    /** The id of the user who made it, with whose rights it is loaded. */
    definer: string;
    keys: readonly number[];
    parent?: number;
    layout: string;
    /** In seconds. With a `max` of 0 it never expires. */
    lifetime: Readonly<{ min: number; max: number }>;
  }>;

export const dictionaryOptionsOf = ({ engine }: TableDefinition): DictionaryOptions | undefined =>
  engine.name === DICTIONARY_ENGINE ? (engine.options as DictionaryOptions) : undefined;

/** An error's place in the query that loads a dictionary would mean nothing in the user's statement. */
export function sourceError(thrown: unknown, name: string, span?: Span): GlasshouseError {
  const { codeName, message, hint } = asGlasshouseError(thrown);
  return new GlasshouseError(codeName, `Cannot load dictionary ${name}: ${message}`, { span, hint });
}

export const dictionaryEngine: TableEngine = {
  name: DICTIONARY_ENGINE,
  summary: "Rows that are held in memory by their key, for dictGet.",
  storage: "none",
  createdBy: "CREATE DICTIONARY",
  createStatement(table) {
    const { sql, conventions } = present(dictionaryOptionsOf(table), "dictionary");
    const statement = parseStatement(sql, conventions) as ast.CreateDictionary;
    const [database, name] = [table.database, table.name].map((text) => ({
      text,
      quoted: false,
      span: statement.span,
    }));
    const pairs = statement.source?.pairs.map((pair) =>
      pair.value.kind === "string"
        ? { ...pair, value: { ...pair.value, value: withoutPasswords(pair.value.value) } }
        : pair,
    );
    const source = statement.source && pairs && { ...statement.source, pairs };
    return printStatement({ ...statement, source, dictionary: { ...statement.dictionary, database, name } });
  },
  // Loading must be waited for, which a table function can.
  open({ definition: { database, name } }) {
    const span = { start: 0, end: 0 };
    const call: ast.Call = { kind: "call", name: "dictionary", args: [{ kind: "string", value: name, span }], span };
    return {
      kind: "view",
      storedIn: database,
      database,
      name,
      query: selectAllFrom({ kind: "tableFunction", call, span }),
    };
  },
};

import type { Semantics } from "../../common/settings.js";
import { COMMON_KEYWORDS } from "../../sql/keywords.js";
import { quoteName } from "../../sql/printer.js";
import type { Draft } from "./draft.js";
import { type Piece, piecesOf } from "./syntax.js";

/** Each choice replaces the text from `start` to the cursor. */
export type Completion = Readonly<{ start: number; choices: readonly string[] }>;

/** Gives the first column of a statement's result, and nothing if the statement fails. */
export type Ask = (sql: string) => Promise<readonly string[]>;

type Source = Readonly<{ sql: string; names: readonly string[] }>;

const BEFORE_TABLE = new Set("FROM JOIN INTO TABLE UPDATE DESCRIBE TRUNCATE VIEW WATCH COPY".split(" "));
const CLAUSES = new Set("SELECT FROM WHERE BY ON USING HAVING SET SETTINGS UPDATE".split(" "));

const isName = (piece: Piece | undefined): piece is Piece => piece?.type === "word" || piece?.type === "quoted";
const clauseOf = (before: readonly Piece[]): string | undefined => before.findLast(({ key }) => CLAUSES.has(key))?.key;

function expectsTable(before: readonly Piece[]): boolean {
  const key = before.at(-1)?.key ?? "";
  const isDescribing = before.length === 1 ? key === "DESC" : before.length === 2 && before[0].text === "\\";
  return BEFORE_TABLE.has(key) || isDescribing || (key === "," && clauseOf(before) === "FROM");
}

/** The tables and local files that a statement names, each with the names that it goes by. */
function sourcesOf(pieces: readonly Piece[], sql: string): Source[] {
  return pieces.flatMap((piece, i) => {
    const isFile = piece.type === "string" && !piece.text.includes("://");
    const previous = pieces[i - 1]?.key;
    if (!(isFile || isName(piece)) || !(BEFORE_TABLE.has(previous) || previous === ",")) return [];
    if (!expectsTable(pieces.slice(0, i))) return [];
    const last = pieces[i + 1]?.key === "." && isName(pieces[i + 2]) ? i + 2 : i;
    const alias = pieces[last + (pieces[last + 1]?.key === "AS" ? 2 : 1)];
    return [{ sql: sql.slice(piece.start, pieces[last].end), names: [pieces[last].text, alias?.text] }];
  });
}

/** The names that could stand after `before`, and whether functions and keywords could too. */
async function namesAfter(
  before: readonly Piece[],
  sources: readonly Source[],
  ask: Ask,
): Promise<Readonly<{ names: readonly string[]; isOpen?: boolean }>> {
  const all = async (statements: string[]): Promise<string[]> => (await Promise.all(statements.map(ask))).flat();
  const columnsOf = (tables: readonly Source[]): Promise<string[]> => all(tables.map(({ sql }) => `DESCRIBE ${sql}`));
  const [owner, key] = [before.at(-2), before.at(-1)?.key ?? ";"];
  if (key === ";") return { names: [], isOpen: true };
  if (key === "." && isName(owner)) {
    if (expectsTable(before.slice(0, -2))) return { names: await ask(`SHOW TABLES FROM ${quoteName(owner.text)}`) };
    const named = sources.filter(({ names }) => names.includes(owner.text));
    return { names: await columnsOf(named.length > 0 ? named : [{ sql: quoteName(owner.text), names: [] }]) };
  }
  if (expectsTable(before)) return { names: await all(["SHOW TABLES", "SHOW DATABASES"]) };
  if (key === "USE" || key === "DATABASE") return { names: await ask("SHOW DATABASES") };
  if (key === "FORMAT") return { names: await ask("SELECT name FROM system.formats") };
  const clause = before[0].key === "SET" ? "SETTINGS" : clauseOf(before);
  if (clause === "SETTINGS" && ["SET", "SETTINGS", ","].includes(key)) {
    return { names: await ask("SELECT name FROM system.settings") };
  }
  const everyColumn = "SELECT DISTINCT name FROM system.columns WHERE database = currentDatabase()";
  return { names: await (sources.length > 0 ? columnsOf(sources) : ask(everyColumn)), isOpen: true };
}

/** What the word before the cursor could become: names from the database first, then keywords, then functions. */
export async function complete({ text, cursor }: Draft, semantics: Semantics, ask: Ask): Promise<Completion> {
  // A letter at the cursor makes a word of what is typed there, unless that is inside a string or a comment.
  const marked = `${text.slice(0, cursor)}x${text.slice(cursor)}`;
  const pieces = piecesOf(marked, semantics);
  const at = pieces.findIndex(({ start, end }) => start <= cursor && cursor < end);
  const word = pieces[at];
  const isQuoted = word?.type === "unclosed" && /^["`]/.test(word.text);
  if (word?.type !== "word" && !isQuoted) return { start: cursor, choices: [] };
  const typed = text.slice(word.start + Number(isQuoted), cursor);
  const first = pieces.findLastIndex(({ key }, i) => key === ";" && i < at) + 1;
  const end = pieces.findIndex(({ key }, i) => key === ";" && i > at);
  const before = pieces.slice(first, at);
  const sources = sourcesOf(pieces.slice(first, end < 0 ? undefined : end), marked);

  const { names, isOpen } = await namesAfter(before, sources, ask);
  const matching = (all: readonly string[]): string[] =>
    all.filter((name) => name.toLowerCase().startsWith(typed.toLowerCase())).sort();
  const choices = matching(names).map((name) => quoteName(name));
  if (isOpen && !isQuoted && (typed !== "" || choices.length === 0)) {
    const isLowerCase = typed !== typed.toUpperCase();
    choices.push(...matching(COMMON_KEYWORDS).map((keyword) => (isLowerCase ? keyword.toLowerCase() : keyword)));
    if (typed !== "" && expectsValue(before.at(-1))) {
      choices.push(...matching(await ask("SELECT name FROM system.functions")).map((name) => `${name}(`));
    }
  }
  return { start: word.start, choices: [...new Set(choices)] };
}

const expectsValue = (previous: Piece | undefined): boolean =>
  previous?.type === "symbol" ? !")]".includes(previous.key) : COMMON_KEYWORDS.includes(previous?.key ?? "");

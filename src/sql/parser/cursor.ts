import { fail, type Span } from "../../common/errors.js";
import { didYouMean } from "../../common/suggest.js";
import type { Name } from "../ast.js";
import { Lexer, type ParseOptions, syntaxError, type Token } from "../lexer.js";

/** Later stages recurse over the tree, so its height is bounded here, once. */
const MAX_HEIGHT = 1000;
const MOST_TOKENS = 1_000_000;
const LONGEST_QUOTE = 40;

/** A node while it is being put together. */
export type Draft<T> = { -readonly [Key in keyof T]: T[Key] };

export type Mark = Readonly<{ index: number; placeholders: number }>;

/** The parser's place in the tokens. Keys are words in upper case, or symbols. */
export class Cursor {
  token: Token;
  /** The end of the last token that was taken. */
  end: number;
  /** How many `?` have been read. */
  placeholders = 0;
  /** The positions of all the `?` and `$1` that have been read. */
  readonly positions = new Set<number>();
  /** How much text the tree holds twice over, since BETWEEN repeats its operand. */
  repeatedText = 0;
  /** Offsets at which a reading was tried and given up. Trying each only once keeps nested tries from multiplying. */
  readonly deadEnds = new Set<number>();
  /** Where an expression starts that may be a lambda, so that `x -> 'a'` there is not JSON's arrow. */
  lambdaStart = -1;
  /** Whether the call around this place claims a closing `IGNORE NULLS`, as in `lag(abs(x) IGNORE NULLS)`. */
  isInPickingCall = false;
  private depth = 0;
  private deepest = 0;
  private index = 0;
  private lastAllowedIndex = MOST_TOKENS;
  private readonly tokens: Token[];
  private lexer: Lexer;

  constructor(
    readonly sql: string,
    offset: number,
    readonly options: ParseOptions,
  ) {
    this.lexer = new Lexer(sql, offset, options);
    this.token = this.lexer.next();
    this.tokens = [this.token];
    this.end = offset;
  }

  peek(ahead = 1): Token {
    while (this.tokens.length <= this.index + ahead) this.tokens.push(this.lexer.next());
    return this.tokens[this.index + ahead];
  }

  take(): Token {
    const taken = this.token;
    this.token = this.peek();
    this.end = taken.end;
    if (++this.index <= this.lastAllowedIndex) return taken;
    return fail("QUERY_IS_TOO_LARGE", `The statement has over ${MOST_TOKENS} words, values and signs`, {
      span: { start: taken.start, end: taken.end },
      hint: "put long lists of values in a table",
    });
  }

  /** Starts the count of tokens again, for the rows of an INSERT, which are data. */
  allowMoreTokens(): void {
    this.lastAllowedIndex = this.index + MOST_TOKENS;
  }

  /** Goes on at `offset`, past text that is not SQL. */
  jumpTo(offset: number): void {
    this.lexer = new Lexer(this.sql, offset, this.options);
    this.token = this.lexer.next();
    this.tokens.length = this.index;
    this.tokens.push(this.token);
    this.end = offset;
  }

  mark(): Mark {
    return { index: this.index, placeholders: this.placeholders };
  }

  reset(mark: Mark): void {
    this.index = mark.index;
    this.placeholders = mark.placeholders;
    this.token = this.tokens[mark.index];
    this.end = this.tokens[mark.index - 1]?.end ?? this.token.start;
  }

  at(key: string, second?: string, third?: string): boolean {
    return (
      this.token.key === key &&
      (second === undefined || this.peek(1).key === second) &&
      (third === undefined || this.peek(2).key === third)
    );
  }

  atName(ahead = 0): boolean {
    const { type } = this.peek(ahead);
    return type === "word" || type === "quoted";
  }

  atEnd(): boolean {
    return this.token.type === "end" || this.token.key === ";";
  }

  accept(key: string, second?: string, third?: string): boolean {
    if (!this.at(key, second, third)) return false;
    this.take();
    if (second !== undefined) this.take();
    if (third !== undefined) this.take();
    return true;
  }

  expect(...keys: string[]): void {
    for (const key of keys) if (!this.accept(key)) this.expected(/^\w/.test(key) ? key : `\`${key}\``, [key]);
  }

  /** Takes the next token if `choices` has it, and gives what it stands for. */
  choose<T>(choices: Readonly<Record<string, T>>): T | undefined {
    return Object.hasOwn(choices, this.token.key) ? choices[this.take().key] : undefined;
  }

  expectChoice<T>(choices: Readonly<Record<string, T>>): T {
    const keys = Object.keys(choices);
    return this.choose(choices) ?? this.expected(`${keys.slice(0, -1).join(", ")} or ${keys.at(-1)}`, keys);
  }

  name(what = "a name"): Name {
    if (!this.atName()) this.expected(what);
    const { text, type, start, end } = this.take();
    return { text, quoted: type === "quoted", span: { start, end } };
  }

  string(what = "a string"): string {
    return this.token.type === "string" ? this.take().text : this.expected(what);
  }

  integer(): number {
    const isWhole = this.token.type === "number" && /^\d+$/.test(this.token.text);
    return isWhole ? Number(this.take().text) : this.expected("a whole number");
  }

  list<T>(item: (cursor: Cursor) => T): T[] {
    const items = [item(this)];
    while (this.accept(",")) items.push(item(this));
    return items;
  }

  /** Items up to and including `close`. There may be none, and a comma may follow the last. */
  listUntil<T>(close: string, item: (cursor: Cursor) => T): T[] {
    const items: T[] = [];
    while (!this.accept(close)) {
      items.push(item(this));
      if (!this.accept(",") && !this.at(close)) this.expected(`\`,\` or \`${close}\``);
    }
    return items;
  }

  parenthesizedList<T>(item: (cursor: Cursor) => T): T[] {
    this.expect("(");
    return this.listUntil(")", item);
  }

  spanFrom(start: number): Span {
    return { start, end: this.end };
  }

  /** Starts a subtree that counts as `levels` of nesting. Pass the result to `leave`. */
  enter(levels: number): number {
    const outerDeepest = this.deepest;
    this.depth += levels;
    this.deepest = this.depth - 1;
    this.grow();
    return outerDeepest;
  }

  leave(levels: number, outerDeepest: number): void {
    this.depth -= levels;
    if (outerDeepest > this.deepest) this.deepest = outerDeepest;
  }

  /** Notes that the subtree read so far has become the child of a new node, as in `a + b + c`. */
  grow(): void {
    if (++this.deepest <= MAX_HEIGHT) return;
    fail("TOO_DEEP_RECURSION", `The statement is nested too deeply: the limit is ${MAX_HEIGHT} levels`, {
      span: { start: this.token.start, end: this.token.end },
    });
  }

  expected(what: string, keywords: Iterable<string> = []): never {
    const { type, start, end, text } = this.token;
    const written = this.sql.slice(start, Math.min(end, start + LONGEST_QUOTE));
    const found = type === "end" ? "the end of the text" : `\`${written}\``;
    const hint = type === "word" ? didYouMean(text, keywords) : undefined;
    return syntaxError(this.sql, { start, end }, `expected ${what}, found ${found}`, hint);
  }

  reject(span: Span, problem: string): never {
    return syntaxError(this.sql, span, problem);
  }
}

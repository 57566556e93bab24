import { fail, type Span } from "../common/errors.js";
import { type DecodedString, decodeBytes, decodeEscapes } from "./escapes.js";
import { positionOf } from "./position.js";

export type ParseOptions = Readonly<{
  /** Decides `//`, and what a closing ORDER BY of a UNION covers. "standard" if absent. */
  semantics?: "standard" | "clickhouse";
  /** Whether a backslash in quotes is an escape. It follows `semantics` if absent. */
  backslashEscapes?: boolean;
  /** The value of a `{name:Identifier}` parameter. */
  identifierParameter?: (name: string, span: Span) => string;
}>;

export type TokenType = "word" | "quoted" | "number" | "string" | "placeholder" | "symbol" | "end";

export type Token = Readonly<{
  type: TokenType;
  /** With quotes and escapes resolved. */
  text: string;
  /** What the grammar matches on: a word in upper case, or a symbol. Empty for the rest. */
  key: string;
  start: number;
  end: number;
  bytes: Uint8Array | undefined;
}>;

export function syntaxError(sql: string, span: Span, problem: string, hint?: string): never {
  const { line, column } = positionOf(sql, span.start);
  return fail("SYNTAX_ERROR", `Syntax error at line ${line}, column ${column}: ${problem}`, { span, hint });
}

const LONG_SYMBOLS = /<=>|->>|@>|<@|&&|!?~~\*?|!?~\*|!~|<=|>=|<>|!=|==|\|\||::|->|=>|:=|<<|>>|\*\*|\/\//y;
const STARTS_LONG_SYMBOL = "<>-!~=|:*/@&";
const SHORT_SYMBOLS = "()[]{},;.+-*/%=<>?:^&|~@";
const NUMBER =
  /0x[\da-f]+(?:\.[\da-f]*)?p[-+]?\d+|0x[\da-f]+(?:_[\da-f]+)*|0b[01]+(?:_[01]+)*|(?:\d+(?:_\d+)*(?:\.(?:\d+(?:_\d+)*)?)?|\.\d+(?:_\d+)*)(?:e[-+]?\d+)?/iy;
const DOLLAR_QUOTE = /\$(?:[a-z_]\w*)?\$/iy;
const IDENTIFIER_PARAMETER = /\{\s*(\w+)\s*:\s*Identifier\s*\}/y;
const WIDE_SPACE = /[\s\u0085\u180e\u200b-\u200d\u2060]/;

const MINUS_SIGN = "\u2212";
/** What word processors put in place of minus signs and quotes. None is part of a name. */
const TYPOGRAPHIC = `${MINUS_SIGN}\u2018\u2019\u201c\u201d`;

const isDigit = (code: number): boolean => code >= 48 && code <= 57;
const isWideSpace = (code: number): boolean => code > 127 && WIDE_SPACE.test(String.fromCharCode(code));

function isWordPart(code: number): boolean {
  if (code > 127) return !isWideSpace(code) && !TYPOGRAPHIC.includes(String.fromCharCode(code));
  const lower = code | 32;
  return (lower >= 97 && lower <= 122) || isDigit(code) || code === 95 || code === 36;
}

/** Reads tokens on demand, since the data after `INSERT ... FORMAT` is not SQL. */
export class Lexer {
  private previous: Token | undefined;
  private readonly backslashEscapes: boolean;

  constructor(
    private readonly sql: string,
    private offset: number,
    private readonly options: ParseOptions,
  ) {
    this.backslashEscapes = options.backslashEscapes ?? options.semantics === "clickhouse";
  }

  next(): Token {
    this.skipBlanks();
    this.previous = this.read(this.offset);
    this.offset = this.previous.end;
    return this.previous;
  }

  private read(start: number): Token {
    const { sql } = this;
    if (start >= sql.length) return token("end", "", "", start, start);
    const code = sql.charCodeAt(start);
    const char = sql[start];
    if (isDigit(code)) return this.readNumber(start);
    if (char === MINUS_SIGN) return token("symbol", "-", "-", start, start + 1);
    if (char === "$") return this.readDollar(start);
    if (isWordPart(code)) return sql[start + 1] === "'" ? this.readPrefixedString(start) : this.readWord(start);
    if (char === "'") return this.readQuoted("string", start, start, this.backslashEscapes);
    if (char === '"' || char === "`") return this.readQuoted("quoted", start, start, this.backslashEscapes);
    if (char === "\u2018") return this.readCurlyQuoted("string", start, "\u2019");
    if (char === "\u201c") return this.readCurlyQuoted("quoted", start, "\u201d");
    if (char === "." && isDigit(sql.charCodeAt(start + 1)) && !this.touchesOperand(start))
      return this.readNumber(start);
    return (char === "{" ? this.readIdentifierParameter(start) : undefined) ?? this.readSymbol(start);
  }

  private skipBlanks(): void {
    const { sql } = this;
    while (this.offset < sql.length) {
      const code = sql.charCodeAt(this.offset);
      if (code === 32 || (code >= 9 && code <= 13) || isWideSpace(code)) this.offset++;
      else if (code > 47) return;
      else if (this.atLineComment()) this.offset = sql.indexOf("\n", this.offset) + 1 || sql.length;
      else if (sql.startsWith("/*", this.offset)) this.skipBlockComment();
      else return;
    }
  }

  private atLineComment(): boolean {
    const char = this.sql[this.offset];
    const following = this.sql[this.offset + 1];
    if (char === "-") return following === "-";
    if (char === "#") return following === " " || following === "!";
    return char === "/" && following === "/" && this.options.semantics === "clickhouse";
  }

  private skipBlockComment(): void {
    const start = this.offset;
    const marks = /\/\*|\*\//g;
    marks.lastIndex = start;
    let depth = 0;
    do {
      const mark =
        marks.exec(this.sql) ?? syntaxError(this.sql, { start, end: start + 2 }, "the comment is not closed");
      depth += mark[0] === "/*" ? 1 : -1;
    } while (depth > 0);
    this.offset = marks.lastIndex;
  }

  /** Tells `t.1` from `SELECT .1`. */
  private touchesOperand(start: number): boolean {
    const { previous } = this;
    return previous?.end === start && (previous.type !== "symbol" || previous.key === ")" || previous.key === "]");
  }

  private match(pattern: RegExp, start: number): RegExpExecArray | null {
    pattern.lastIndex = start;
    return pattern.exec(this.sql);
  }

  private endOfDigits(start: number): number {
    let end = start;
    while (isDigit(this.sql.charCodeAt(end))) end++;
    return end;
  }

  private readWord(start: number): Token {
    let end = start + 1;
    while (end < this.sql.length && isWordPart(this.sql.charCodeAt(end))) end++;
    const text = this.sql.slice(start, end);
    return token("word", text, text.toUpperCase(), start, end);
  }

  private readNumber(start: number): Token {
    const { sql } = this;
    let end = this.endOfDigits(start);
    const isTupleIndex = this.previous?.key === "." && end > start;
    if (!isTupleIndex && (sql[end] === "." || isWordPart(sql.charCodeAt(end)))) {
      end = start + (this.match(NUMBER, start)?.[0].length ?? 0);
    }
    const text = sql.slice(start, end);
    if (!isWordPart(sql.charCodeAt(end))) return token("number", text, "", start, end);
    // A name may begin with digits, as in `2024_sales`.
    if (/^\w+$/.test(text)) return this.readWord(start);
    return syntaxError(sql, { start, end: end + 1 }, "this is not a number");
  }

  private readDollar(start: number): Token {
    const { sql } = this;
    const digitsEnd = this.endOfDigits(start + 1);
    if (digitsEnd > start + 1) return token("placeholder", sql.slice(start + 1, digitsEnd), "", start, digitsEnd);
    const tag = this.match(DOLLAR_QUOTE, start)?.[0];
    if (tag === undefined) return this.readWord(start);
    const close = sql.indexOf(tag, start + tag.length);
    if (close < 0) syntaxError(sql, { start, end: start + tag.length }, "the string is not closed");
    return token("string", sql.slice(start + tag.length, close), "", start, close + tag.length);
  }

  private readPrefixedString(start: number): Token {
    const prefix = this.sql[start].toUpperCase();
    if (prefix === "E") return this.readQuoted("string", start, start + 1, true);
    if (prefix === "N") return this.readQuoted("string", start, start + 1, this.backslashEscapes);
    if (prefix !== "X" && prefix !== "B") return this.readWord(start);
    const { text, end } = this.readQuoted("string", start, start + 1, false);
    if (!(prefix === "X" ? /^([\da-f]{2})*$/i : /^[01]*$/).test(text)) {
      syntaxError(this.sql, { start, end }, `expected ${prefix === "X" ? "pairs of hexadecimal" : "binary"} digits`);
    }
    const decoded = decodeBytes(prefix === "X" ? Buffer.from(text, "hex") : bytesOfBits(text));
    return token("string", decoded.text, "", start, end, decoded.bytes);
  }

  private readQuoted(type: "string" | "quoted", start: number, open: number, escapes: boolean): Token {
    const { sql } = this;
    const quote = sql[open];
    let isPlain = true;
    let close = open + 1;
    for (; ; close++) {
      if (close >= sql.length) {
        syntaxError(sql, { start, end: sql.length }, `the ${type === "string" ? "string" : "name"} is not closed`);
      }
      const char = sql[close];
      if (char === quote && sql[close + 1] !== quote) break;
      if (char === quote || (escapes && char === "\\")) {
        isPlain = false;
        close++;
      }
    }
    const body = sql.slice(open + 1, close);
    if (type === "quoted" && body === "") syntaxError(sql, { start, end: close + 1 }, "a name cannot be empty");
    if (isPlain) return token(type, body, "", start, close + 1);
    const decoded: DecodedString = escapes
      ? decodeEscapes(body, quote, open > start)
      : { text: body.replaceAll(quote + quote, quote) };
    return token(type, decoded.text, "", start, close + 1, decoded.bytes);
  }

  private readCurlyQuoted(type: "string" | "quoted", start: number, closingQuote: string): Token {
    const close = this.sql.indexOf(closingQuote, start);
    if (close < 0) syntaxError(this.sql, { start, end: start + 1 }, "the quotation is not closed");
    return token(type, this.sql.slice(start + 1, close), "", start, close + 1);
  }

  private readIdentifierParameter(start: number): Token | undefined {
    const found = this.match(IDENTIFIER_PARAMETER, start);
    if (!found) return undefined;
    const span = { start, end: start + found[0].length };
    const text =
      this.options.identifierParameter?.(found[1], span) ??
      fail("UNKNOWN_QUERY_PARAMETER", `No value was given for the parameter \`${found[1]}\``, { span });
    return token("quoted", text, "", start, span.end);
  }

  private readSymbol(start: number): Token {
    const char = this.sql[start];
    const long = STARTS_LONG_SYMBOL.includes(char) ? this.match(LONG_SYMBOLS, start)?.[0] : undefined;
    if (long) return token("symbol", long, long, start, start + long.length);
    if (SHORT_SYMBOLS.includes(char)) return token("symbol", char, char, start, start + 1);
    return syntaxError(this.sql, { start, end: start + 1 }, `unexpected character ${JSON.stringify(char)}`);
  }
}

function token(type: TokenType, text: string, key: string, start: number, end: number, bytes?: Uint8Array): Token {
  return { type, text, key, start, end, bytes };
}

function bytesOfBits(bits: string): Buffer {
  const octets = bits.padStart(Math.ceil(bits.length / 8) * 8, "0").match(/.{8}/g) ?? [];
  return Buffer.from(octets.map((octet) => Number.parseInt(octet, 2)));
}

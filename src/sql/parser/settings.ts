import type { Expression, Setting } from "../ast.js";
import { stringLiteral } from "../build.js";
import { words } from "../keywords.js";
import { Precedence } from "../operators.js";
import type { Cursor } from "./cursor.js";
import { parseAbove } from "./expressions.js";
import { parseColumnName } from "./operands.js";

const LITERAL_WORDS = words("TRUE FALSE NULL INF NAN");

/** `SETTINGS a = 1, b = 2`, if it is here. */
export function parseSettings(c: Cursor): Setting[] | undefined {
  return c.accept("SETTINGS") ? parseSettingList(c) : undefined;
}

/** Stops before a comma that no setting follows, as between the commands of an ALTER. */
export function parseSettingList(c: Cursor): Setting[] {
  const settings = [parseSetting(c)];
  while (c.at(",") && ["=", ".", ",", ";", "TO", ""].includes(c.peek(2).key)) {
    c.take();
    settings.push(parseSetting(c));
  }
  return settings;
}

export function parseSetting(c: Cursor): Setting {
  if (!c.atName()) c.expected("the name of a setting");
  const { text: name, span } = parseColumnName(c);
  if (!c.accept("=") && !c.accept("TO")) {
    if (!c.atEnd() && !c.at(",") && !c.at(")")) c.expected("`=`");
    return { kind: "setting", name, value: { kind: "boolean", value: true, span }, span };
  }
  const value = c.accept("DEFAULT") ? undefined : parseSettingValue(c);
  return { kind: "setting", name, value, span: c.spanFrom(span.start) };
}

export function parseSettingValue(c: Cursor): Expression {
  if (!c.atName() || LITERAL_WORDS.has(c.token.key) || c.peek().key === "(")
    return parseAbove(c, Precedence.comparison);
  const { text, span } = c.name();
  return stringLiteral(text, span);
}

/** PostgreSQL's `(NAME value, FLAG)`. */
export function parseOptionList(c: Cursor): Setting[] {
  return c.parenthesizedList((): Setting => {
    const { text, span } = c.name("an option");
    if (!c.accept("=")) c.accept("LEVEL");
    const value: Expression = c.at(",") || c.at(")") ? { kind: "boolean", value: true, span } : parseSettingValue(c);
    return { kind: "setting", name: text.toLowerCase(), value, span: c.spanFrom(span.start) };
  });
}

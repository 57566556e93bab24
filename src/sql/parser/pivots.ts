/** PIVOT and UNPIVOT after a table. Each is read as the query that it stands for. */
import type { Expression, FromItem, Name, Select } from "../ast.js";
import { asterisk, elementsOf, identifier, operator, stringLiteral, withAlias } from "../build.js";
import { columnName } from "../column-name.js";
import { Precedence } from "../operators.js";
import { someSyntax } from "../rewrite.js";
import type { Cursor } from "./cursor.js";
import { parseAbove, parseSelectItem } from "./expressions.js";

const MOST_PIVOTED_COLUMNS = 10_000;

export function atPivot(c: Cursor): boolean {
  return c.at("PIVOT", "(") || (c.at("UNPIVOT") && ["(", "INCLUDE", "EXCLUDE"].includes(c.peek().key));
}

/** `*` without the columns that `used` names. */
function otherColumns(used: readonly Expression[]): Expression {
  const match: Name[] = [];
  someSyntax(used, (node) => {
    if (node.kind === "identifier") match.push(node.parts[node.parts.length - 1]);
    return false;
  });
  const { span } = used[0];
  return { ...asterisk(span), transformers: [{ kind: "except", strict: false, match, span }] };
}

const unaliased = (item: Expression): Expression => ({ ...item, alias: undefined });

function labelOf(item: Expression): string {
  const spell = (part: Expression): string => (part.kind === "string" ? part.value : columnName(part));
  return item.alias?.text ?? elementsOf(item).map(spell).join("_");
}

/** `PIVOT (sum(x), … FOR key IN (value, …))`: a column for each value and aggregate, grouped by all other columns. */
function parsePivot(c: Cursor, from: FromItem): Select {
  c.expect("PIVOT", "(");
  const aggregates = c.list(parseSelectItem);
  c.expect("FOR");
  const key = parseAbove(c, Precedence.comparison);
  c.expect("IN");
  const values = c.parenthesizedList(parseSelectItem);
  c.expect(")");
  const span = c.spanFrom(from.span.start);
  if (values.length * aggregates.length > MOST_PIVOTED_COLUMNS) {
    c.reject(span, `PIVOT can make at most ${MOST_PIVOTED_COLUMNS} columns`);
  }
  const cells = values.flatMap((value) =>
    aggregates.map((aggregate) => {
      if (aggregate.kind !== "call" || aggregate.syntax) c.reject(aggregate.span, "expected an aggregate function");
      const hasKey = operator("isNotDistinctFrom", [key, unaliased(value)], value.span);
      const filter = aggregate.filter ? operator("and", [hasKey, aggregate.filter], value.span) : hasKey;
      const suffix = aggregate.alias || aggregates.length > 1 ? `_${labelOf(aggregate)}` : "";
      return withAlias({ ...aggregate, filter }, { text: labelOf(value) + suffix, quoted: true, span: value.span });
    }),
  );
  const columns = [otherColumns([key, ...aggregates]), ...cells];
  return { kind: "select", columns, from, groupBy: { all: true, items: [] }, span };
}

/** `UNPIVOT [INCLUDE NULLS] (value FOR name IN (column, …))`: a row for each of the columns. */
function parseUnpivot(c: Cursor, left: FromItem): Select {
  c.expect("UNPIVOT");
  const keepsNulls = !c.accept("EXCLUDE", "NULLS") && c.accept("INCLUDE", "NULLS");
  c.expect("(");
  const value = c.name("the name of the column of values");
  c.expect("FOR");
  const name = c.name("the name of the column of names");
  c.expect("IN");
  const items = c.parenthesizedList(parseSelectItem);
  c.expect(")");
  const span = c.spanFrom(left.span.start);
  const labels = items.map((item) => stringLiteral(labelOf(item), item.span));
  const arrays = [
    withAlias(operator("array", labels, span), name),
    withAlias(operator("array", items.map(unaliased), span), value),
  ];
  return {
    kind: "select",
    columns: [otherColumns(items), identifier(name), identifier(value)],
    from: { kind: "arrayJoin", left, outer: false, arrays, span },
    where: keepsNulls ? undefined : operator("isNotNull", [identifier(value)], value.span),
    span,
  };
}

export const parsePivoting = (c: Cursor, from: FromItem): Select =>
  c.at("PIVOT") ? parsePivot(c, from) : parseUnpivot(c, from);

import type { Explain, ExplainForm, Setting } from "../ast.js";
import type { Cursor } from "./cursor.js";
import { atQueryInParentheses } from "./queries.js";
import { parseOptionList, parseSettingList, parseSettings } from "./settings.js";
import { parseBareStatement } from "./statements.js";

const NESTING_COST = 10;

const CLICKHOUSE_FORMS: Readonly<Record<string, ExplainForm>> = {
  AST: "ast",
  SYNTAX: "syntax",
  PLAN: "plan",
  PIPELINE: "pipeline",
  ESTIMATE: "estimate",
};

const OTHER_FORMS: Readonly<Record<string, ExplainForm>> = {
  MAPPING: "mapping",
  OPTIMIZER: "optimizer",
  DIAGNOSE: "diagnose",
  WHATIF: "whatif",
  VERIFY: "verify",
};

export function parseExplain(c: Cursor): Explain {
  const outer = c.enter(NESTING_COST);
  const { start } = c.token;
  c.expect("EXPLAIN");
  const clickhouseForm = c.accept("QUERY", "TREE") ? "queryTree" : c.choose(CLICKHOUSE_FORMS);
  const form = clickhouseForm ?? c.choose(OTHER_FORMS);
  let style: Explain["style"] = clickhouseForm && "clickhouse";
  let options: Setting[] = [];
  if (c.at("(") && !atQueryInParentheses(c)) {
    options = parseOptionList(c);
    style ??= form ? undefined : "postgres";
  } else if (c.atName() && c.peek().key === "=") {
    options = parseSettingList(c).map((option) => ({ ...option, name: option.name.toLowerCase() }));
    style = "clickhouse";
  } else if (!form) {
    if (c.at("ANALYZE") || c.at("ANALYSE")) options.push(takeFlag(c, "analyze"));
    if (c.at("VERBOSE")) {
      options.push(takeFlag(c, "verbose"));
      style = "postgres";
    }
  }
  if (((form === "plan" || form === "mapping") && c.accept("FOR")) || form === "mapping") style = "ignite";
  let statement = parseBareStatement(c);
  // These belong to the statement that is shown, and are not for EXPLAIN itself to check.
  if (form === "ast" && c.at("SETTINGS")) statement = { ...statement, output: { settings: parseSettings(c) } };
  c.leave(NESTING_COST, outer);
  return { kind: "explain", form, style, options, statement, span: c.spanFrom(start) };
}

function takeFlag(c: Cursor, name: string): Setting {
  const span = c.spanFrom(c.take().start);
  return { kind: "setting", name, value: { kind: "boolean", value: true, span }, span };
}

import type { KillQuery, Watch } from "../ast.js";
import type { Cursor } from "./cursor.js";
import { parseCluster } from "./definitions.js";
import { parseExpression } from "./expressions.js";
import { parseTableName } from "./tables.js";

export function parseKill(c: Cursor): KillQuery {
  const { start } = c.take();
  c.expect("QUERY");
  const cluster = parseCluster(c);
  c.expect("WHERE");
  const where = parseExpression(c);
  const mode = c.choose({ SYNC: "sync", ASYNC: "async", TEST: "test" } as const) ?? "async";
  return { kind: "killQuery", where, mode, cluster, span: c.spanFrom(start) };
}

export function parseWatch(c: Cursor): Watch {
  const { start } = c.take();
  const view = parseTableName(c);
  const events = c.accept("EVENTS");
  return { kind: "watch", view, events, limit: c.accept("LIMIT") ? c.integer() : undefined, span: c.spanFrom(start) };
}

import type { Started } from "../../engine/session.js";
import { ENTITY_WORDS } from "../../sql/entities.js";
import { stateOf } from "./state.js";

/** What CommandComplete says. Drivers take their row counts from it. */
export function commandTag({ statement, context, result }: Started, rowsSent: number): string {
  const { rowsWritten, session } = context;
  const { kind } = stateOf(session).written ?? statement;
  if (kind === "copy") return `COPY ${result ? rowsSent : rowsWritten}`;
  if (kind === "explain" || kind.startsWith("show")) return kind === "explain" ? "EXPLAIN" : "SHOW";
  if (result) return `SELECT ${rowsSent}`;
  const words = statement.kind.replace(/[A-Z]/g, " $&").toUpperCase();
  if (kind === "insert") return `INSERT 0 ${rowsWritten}`;
  if (kind === "update" || kind === "delete") return `${words} ${rowsWritten}`;
  if ("entity" in statement) return words.replace("ENTITY", ENTITY_WORDS[statement.entity]);
  if ("object" in statement && statement.object) return `${words} ${statement.object.toUpperCase()}`;
  return kind === "alter" ? "ALTER TABLE" : words;
}

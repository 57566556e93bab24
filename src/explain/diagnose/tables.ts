/** Time that goes to the state of a table, or to there being none. */
import { tableNameOfFile } from "../../sql/file-table-name.js";
import { quoteName } from "../../sql/printer.js";
import type { StepDescription } from "../description.js";
import { isTableFunction } from "../operators.js";
import { tableSql } from "../redesign.js";
import { counted, formatMs, formatShare } from "../words.js";
import { edited, nodesIn, textAt } from "./edits.js";
import { type Case, type Check, contains, type Finding, shareOf, steadyMs } from "./finding.js";

const LEAST_PARTS = 30;
/** A part with more granules than this costs little beside its rows. */
const MOST_GRANULES_A_PART = 8;
const LEAST_SHARE = 0.4;
const LEAST_FILE_BYTES = 4 * 2 ** 20;

export const scatteredTables: Check = (subject) =>
  subject.steps.flatMap((scan): Finding[] => {
    const { parts, granules } = scan.read ?? {};
    if (
      !parts ||
      !granules ||
      parts.selected < LEAST_PARTS ||
      granules.selected > MOST_GRANULES_A_PART * parts.selected
    )
      return [];
    const { table = "" } = scan.facts;
    const message =
      `The scan of ${table} opened ${counted(parts.selected, "part")} for ${counted(scan.actual?.rowsRead ?? 0, "row")}. ` +
      "Merges have fallen behind or are stopped, or the table has too many partitions.";
    const stake = Math.max(0.5, shareOf(steadyMs(scan.actual), subject));
    return [
      {
        kind: "many_parts",
        step: scan.id,
        message,
        span: scan.span,
        sqlText: table,
        fix: `OPTIMIZE TABLE ${tableSql(table)} FINAL`,
        stake,
      },
    ];
  });

function loadingFix(scan: StepDescription, { description: { sql }, statement }: Case): string | undefined {
  const call = nodesIn(statement, "tableFunction").find(({ span }) => contains(span, scan.span))?.call;
  const [path] = call?.args ?? [];
  if (!call || path?.kind !== "string" || statement?.kind !== "query") return undefined;
  const name = quoteName(tableNameOfFile(path.value));
  return `CREATE TABLE ${name} AS SELECT * FROM ${textAt(sql, call.span)};\n${edited(sql, [{ span: call.span, text: name }])}`;
}

export const parsedFiles: Check = (subject) =>
  subject.steps.flatMap((scan): Finding[] => {
    const ms = steadyMs(scan.actual);
    const isFile = isTableFunction(scan) && /File/.test(scan.name) && (scan.read?.bytes ?? 0) >= LEAST_FILE_BYTES;
    if (!isFile || shareOf(ms, subject) < LEAST_SHARE || subject.statement?.kind !== "query") return [];
    const message =
      `Decoding the file takes ${formatShare(ms, subject.workMs)} of the work (${formatMs(ms)}), and does on every run. ` +
      "A table is read in the form in which it is computed on, and stays in the cache.";
    return [
      {
        kind: "bottleneck",
        step: scan.id,
        message,
        span: scan.span,
        sqlText: scan.facts.table,
        fix: loadingFix(scan, subject),
        stake: 0.9 * shareOf(ms, subject),
      },
    ];
  });

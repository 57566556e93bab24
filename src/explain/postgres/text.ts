import { joined } from "../words.js";
import type { Fields } from "./nodes.js";
import type { Buffers, Report, ReportedNode } from "./report.js";

/** The fields that share a line, each with its label there and its unit. */
const SHARED_LINE: Readonly<Record<string, readonly [label: string, unit?: string]>> = {
  "Hash Buckets": ["Buckets"],
  "Hash Batches": ["Batches"],
  "HashAgg Batches": ["Batches"],
  "Peak Memory Usage": ["Memory Usage", "kB"],
  "Disk Usage": ["Disk Usage", "kB"],
};

function measuresText(measures: Fields): string {
  const fixed = (name: string, digits: number): string => Number(measures[name]).toFixed(digits);
  const cost = `cost=${fixed("Startup Cost", 2)}..${fixed("Total Cost", 2)}`;
  const time =
    "Actual Total Time" in measures && `time=${fixed("Actual Startup Time", 3)}..${fixed("Actual Total Time", 3)}`;
  const actual = joined("actual", time, `rows=${measures["Actual Rows"]} loops=${measures["Actual Loops"]}`);
  return joined(
    "Total Cost" in measures && `(${cost} rows=${measures["Plan Rows"]} width=${measures["Plan Width"]})`,
    "Actual Loops" in measures && (measures["Actual Loops"] ? `(${actual})` : "(never executed)"),
  );
}

function fieldLines(fields: Fields): string[] {
  const lines: string[] = [];
  const shared: string[] = [];
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined || name.startsWith("Sort Space") || (name === "Disk Usage" && value === 0)) continue;
    if (name in SHARED_LINE) shared.push(`${SHARED_LINE[name][0]}: ${value}${SHARED_LINE[name][1] ?? ""}`);
    else if (name === "Sort Method")
      lines.push(`${name}: ${value}  ${fields["Sort Space Type"]}: ${fields["Sort Space Used"]}kB`);
    else if (name === "Remote Plan") lines.push(`${name}:`, ...(value as string[]).map((line) => `  ${line}`));
    else if (name === "Remote Time") lines.push(`${name}: ${Number(value).toFixed(3)} ms`);
    else lines.push(`${name}: ${Array.isArray(value) ? value.join(", ") : value}`);
  }
  return shared.length > 0 ? [...lines, shared.join("  ")] : lines;
}

function bufferLines(buffers: Buffers | undefined): string[] {
  const { hit = 0, read = 0, spilled = 0 } = buffers ?? {};
  const kinds = [
    hit + read > 0 && joined("shared", hit > 0 && `hit=${hit}`, read > 0 && `read=${read}`),
    spilled > 0 && `temp written=${spilled}`,
  ].filter(Boolean);
  return kinds.length > 0 ? [`Buffers: ${kinds.join(", ")}`] : [];
}

function nodeLines({ title, measures, fields, buffers, inputs }: ReportedNode): string[] {
  const figures = measuresText(measures);
  const separator = "Total Cost" in measures ? "  " : " ";
  const under = inputs.flatMap((input) => nodeLines(input).map((line, i) => (i === 0 ? "->  " : "    ") + line));
  const rest = [...fieldLines(fields), ...bufferLines(buffers), ...under];
  return [figures ? title + separator + figures : title, ...rest.map((line) => `  ${line}`)];
}

export function textLines({ roots, settings = {}, summary }: Report): string[] {
  const changed = Object.entries(settings).map(([name, value]) => `${name} = '${value}'`);
  const closing = Object.entries(summary).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}: ${typeof value === "number" ? `${value.toFixed(3)} ms` : value}`,
  );
  return [...roots.flatMap(nodeLines), ...(changed.length > 0 ? [`Settings: ${changed.join(", ")}`] : []), ...closing];
}

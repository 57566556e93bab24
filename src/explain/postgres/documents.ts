/** The JSON, YAML and XML formats, which hold the same fields. */
import type { Report, ReportedNode } from "./report.js";

function fieldsOf({ identity, measures, fields, buffers, inputs }: ReportedNode): object {
  return {
    ...identity,
    ...measures,
    ...fields,
    ...(buffers && {
      "Shared Hit Blocks": buffers.hit,
      "Shared Read Blocks": buffers.read,
      "Temp Written Blocks": buffers.spilled,
    }),
    Plans: inputs.length > 0 ? inputs.map(fieldsOf) : undefined,
  };
}

const documentOf = ({ roots, settings, summary }: Report): object[] =>
  roots.map((root) => ({ Plan: fieldsOf(root), Settings: settings, ...summary }));

export const jsonText = (report: Report): string => JSON.stringify(documentOf(report), null, 2);

export async function yamlText(report: Report): Promise<string> {
  const { stringify } = await import("yaml");
  return stringify(documentOf(report), {
    defaultStringType: "QUOTE_DOUBLE",
    defaultKeyType: "PLAIN",
    lineWidth: 0,
  }).trimEnd();
}

/** XML cannot hold control characters even as references. */
const escapeXml = (text: string): string =>
  text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`).replace(/[^\P{Cc}\t\n]/gu, "\ufffd");

function elementLines(name: string, value: unknown): string[] {
  const tag = name.replaceAll(" ", "-");
  if (value === undefined) return [];
  if (typeof value !== "object" || value === null) return [`<${tag}>${escapeXml(String(value))}</${tag}>`];
  const inner = Array.isArray(value)
    ? value.flatMap((item) => elementLines(name === "Plans" ? "Plan" : "Item", item))
    : Object.entries(value).flatMap(([key, field]) => elementLines(key, field));
  return [`<${tag}>`, ...inner.map((line) => `  ${line}`), `</${tag}>`];
}

export function xmlText(report: Report): string {
  const queries = documentOf(report).flatMap((query) => elementLines("Query", query).map((line) => `  ${line}`));
  return ['<explain xmlns="http://www.postgresql.org/2009/explain">', ...queries, "</explain>"].join("\n");
}

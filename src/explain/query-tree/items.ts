/** The lines of EXPLAIN QUERY TREE. */
import type { Span } from "../../common/errors.js";
import type { PlacedLine } from "../../sql/ast-text.js";
import { type DataType, typeName } from "../../types/data-type.js";
import { layoutOf } from "../../types/layout.js";
import type { Value } from "../../types/value.js";

/** A line and those under it. Nodes get their ids in the order of printing, so `text` is called only then. */
export type Item = Readonly<{ text: () => string; children: readonly Item[]; span?: Span }>;

export const heading = (text: string, ...children: Item[]): Item => ({ text: () => text, children });
export const clause = (title: string, child: Item | undefined): Item[] => (child ? [heading(title, child)] : []);

/** A value as ClickHouse dumps one: tagged with the widest type of its family. */
function valueText(type: DataType, value: Value): string {
  if (value === null) return "NULL";
  const layout = layoutOf(type);
  if (typeof value === "string") return `'${value.replace(/['\\]/g, "\\$&").replaceAll("\n", "\\n")}'`;
  if (layout.kind === "list" || layout.kind === "struct") {
    const texts = (value as readonly Value[]).map((item, i) =>
      valueText(layout.children[i] ?? layout.children[0], item),
    );
    return layout.kind === "list" ? `${type.kind}_[${texts.join(", ")}]` : `Tuple_(${texts.join(", ")})`;
  }
  if (type.kind === "Decimal" || type.kind === "DateTime64") {
    const digits = String(value).replace(/\d+/, (whole) => whole.padStart(type.scale + 1, "0"));
    const point = digits.length - type.scale;
    return `Decimal${layout.width * 8}_'${digits.slice(0, point)}${type.scale ? "." : ""}${digits.slice(point)}'`;
  }
  if (type.kind === "Bool") return `Bool_${value}`;
  if (layout.kind !== "integer") return `Float64_${value}`;
  return `${layout.signed ? "Int" : "UInt"}${Math.max(64, layout.width * 8)}_${value}`;
}

export const constantDetails = (type: DataType, value: Value): string[] => [
  `constant_value: ${valueText(type, value)}`,
  `constant_value_type: ${typeName(type)}`,
];

export class ItemWriter {
  private readonly ids = new Map<object, number>();

  protected id(identity: object): number {
    if (!this.ids.has(identity)) this.ids.set(identity, this.ids.size);
    return this.ids.get(identity) ?? 0;
  }

  protected node(
    kind: string,
    details: () => readonly unknown[],
    children: readonly Item[] = [],
    identity: object = {},
  ): Item {
    return { text: () => [`${kind} id: ${this.id(identity)}`, ...details().filter(Boolean)].join(", "), children };
  }

  protected list(items: readonly Item[]): Item | undefined {
    return items.length > 0 ? this.node("LIST", () => [`nodes: ${items.length}`], items) : undefined;
  }

  protected sortKey(key: Item, descending: boolean, nullsFirst: boolean, filled: boolean): Item {
    const direction = `sort_direction: ${descending ? "DESCENDING" : "ASCENDING"}`;
    const details = [direction, nullsFirst && "nulls_first: 1", `with_fill: ${Number(filled)}`];
    return this.node("SORT", () => details, [heading("EXPRESSION id", key)]);
  }

  protected lambda(parameters: readonly Item[], body: Item, details: readonly unknown[], identity: object): Item {
    const children = [...clause("ARGUMENTS ", this.list(parameters)), heading("EXPRESSION ", body)];
    return this.node("LAMBDA", () => details, children, identity);
  }
}

export function itemLines(root: Item): PlacedLine[] {
  const lines: PlacedLine[] = [];
  const print = ({ text, children, span }: Item, indent: string): void => {
    lines.push({ text: indent + text(), span });
    for (const child of children) print(child, `${indent}  `);
  };
  print(root, "");
  return lines;
}

import type { Span } from "../../common/errors.js";
import type { Name } from "../ast.js";
import { quoteWithEscapes } from "../escapes.js";

/** A node of ClickHouse's own syntax tree. */
export type TextNode = Readonly<{ label: string; children: readonly TextNode[]; span?: Span }>;

/** Children that are absent are left out. */
export type Child = TextNode | undefined | false;

export function node(label: string, children: readonly Child[] = []): TextNode {
  return { label, children: children.filter((child) => child !== undefined && child !== false) };
}

export const list = (children: readonly Child[]): TextNode => node("ExpressionList", children);
export const listIfAny = (children: readonly TextNode[] | undefined): Child => !!children?.length && list(children);
export const functionNode = (name: string, args: readonly Child[]): TextNode => node(`Function ${name}`, [list(args)]);
export const nameNode = (name: Name | undefined): Child => name && node(`Identifier ${name.text}`);
export const settingsNode = (settings: readonly unknown[] | undefined): Child => !!settings?.length && node("Set");
export const stringNode = (text: string | undefined): Child =>
  text !== undefined && node(`Literal ${quoteWithEscapes(text)}`);

export const placed = (text: TextNode, { span }: Readonly<{ span: Span }>): TextNode => ({ ...text, span });

export function aliased({ label, children, span }: TextNode, alias: Name | undefined): TextNode {
  return { label: alias ? `${label} (alias ${alias.text})` : label, children, span };
}

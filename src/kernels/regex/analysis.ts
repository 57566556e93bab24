/** What can be known of a pattern before any text is seen. */
import { firstByteBits, MOST_RANGES_INLINE } from "./character-sets.js";
import type { CharacterSet, RegexNode } from "./syntax.js";

export const ANY_BYTE = 2n ** 256n - 1n;

/** A bit for each byte that may stand where the node matches, if one of `following` must stand after it. */
export function firstBytes(node: RegexNode, following: bigint): bigint {
  switch (node.kind) {
    case "set":
      return firstByteBits(node.set);
    case "assertion":
      return node.test === "end" ? 0n : node.test === "lineEnd" ? following & (1n << 10n) : following;
    case "sequence":
      return node.items.reduceRight((bits, item) => firstBytes(item, bits), following);
    case "choice":
      return node.options.reduce((bits, option) => bits | firstBytes(option, following), 0n);
    case "group":
      return firstBytes(node.body, following);
    case "repeat":
      return firstBytes(node.body, following) | (node.min === 0 ? following : 0n);
  }
}

function mayBeEmpty(node: RegexNode): boolean {
  switch (node.kind) {
    case "set":
    case "assertion":
      return node.kind === "assertion";
    case "sequence":
      return node.items.every(mayBeEmpty);
    case "choice":
      return node.options.some(mayBeEmpty);
    default:
      return (node.kind === "repeat" && node.min === 0) || mayBeEmpty(node.body);
  }
}

/** The set of a node that is one character and captures nothing. */
export function soleSet(node: RegexNode): CharacterSet | undefined {
  if (node.kind === "sequence" && node.items.length === 1) return soleSet(node.items[0]);
  return node.kind === "set" ? node.set : undefined;
}

export function literalOf(node: RegexNode): string | undefined {
  const isOne = node.kind === "set" && node.set.length === 1 && node.set[0][0] === node.set[0][1];
  return isOne ? String.fromCodePoint(node.set[0][0]) : undefined;
}

/** How much code the node makes. It is infinite for a loop that may not advance, whose rules are left to `re2js`. */
export function codeSize(node: RegexNode): number {
  switch (node.kind) {
    case "set":
      return literalOf(node) ? 0.25 : 1 + Math.min(node.set.length, MOST_RANGES_INLINE) / 4;
    case "assertion":
      return 1;
    case "sequence":
    case "choice":
      return (node.kind === "choice" ? node.options : node.items).reduce((sum, part) => sum + codeSize(part), 0.25);
    case "group":
      return codeSize(node.body) + 1;
    case "repeat":
      if (soleSet(node.body)) return 2 * codeSize(node.body) + 1;
      if (node.max > 1 && mayBeEmpty(node.body)) return Infinity;
      return (codeSize(node.body) + 1) * Math.max(1, node.max === Infinity ? node.min + 1 : node.max);
  }
}

/** The nodes that every match passes through, in order, with groups opened. */
export function spineOf(node: RegexNode): RegexNode[] {
  if (node.kind === "group") return spineOf(node.body);
  return node.kind === "sequence" ? node.items.flatMap(spineOf) : [node];
}

/** The runs of literal text in the spine. The first is empty unless a match starts with one. */
export function requiredTexts(spine: readonly RegexNode[]): string[] {
  const texts = [""];
  for (const literal of spine.map(literalOf)) {
    if (literal === undefined) texts.push("");
    else texts[texts.length - 1] += literal;
  }
  return texts;
}

export function isAnchored(root: RegexNode): boolean {
  const [head] = spineOf(root);
  return head?.kind === "assertion" && head.test === "start";
}

/**
 * Sort keys for a locale. `Intl` compares but gives no keys, so each character's weights are found by sorting them all
 * once. As in the Unicode Collation Algorithm, a key holds all the letters, then all their accents, then their cases.
 */
import { fail } from "../../../common/errors.js";
import { type DataType, typeName, types } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import type { Argument, CallSite, ScalarBinding } from "../../definition.js";
import { constantText, isText } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { sameAs } from "../define.js";

type Weights = readonly [letter: number, accent: number, letterCase: number];

/** Pairs that some language sorts as one letter. */
const DIGRAPHS = "aa ch cs dd dz dž ff gy lj ll ly ng nj ny ph rh rr sz th ty zs".split(" ");
const charactersFrom = (first: number, end: number): string[] =>
  Array.from({ length: end - first }, (_, i) => String.fromCharCode(first + i));

class Collation {
  private readonly weights = new Map<string, readonly Weights[]>();
  private readonly units: RegExp;

  constructor(locale: string) {
    const levels = (["base", "accent", "variant"] as const).map(
      (sensitivity) => new Intl.Collator(locale, { sensitivity }).compare,
    );
    const [byLetter, , inFull] = levels;
    const digraphs = DIGRAPHS.flatMap((pair) => [pair, pair.toUpperCase(), pair[0].toUpperCase() + pair[1]]).filter(
      (pair) => byLetter(pair, `${pair[0]}\uffff`) > 0,
    );
    const ideographs = /^(zh|ja|ko)/.test(locale) ? charactersFrom(0x4e00, 0xa000) : [];
    const sorted = [...charactersFrom(0, 0x3400), ...ideographs, ...digraphs].sort(inFull);
    let [before, current]: [string, Weights] = ["", [0, 0, 0]];
    for (const unit of sorted) {
      const level = levels.findIndex((compare) => compare(before, unit) !== 0);
      const [letter, accent, letterCase] = current;
      current =
        level === 0
          ? [letter + 1, 1, 1]
          : level === 1
            ? [letter, accent + 1, 1]
            : [letter, accent, letterCase + Number(level > 0)];
      this.weights.set(unit, [current]);
      before = unit;
    }
    this.units = new RegExp([...digraphs, "."].join("|"), "gsu");
    this.addExpansions(byLetter);
  }

  /** Such as `ß`, which sorts as `ss` and then after it. */
  private addExpansions(byLetter: (a: string, b: string) => number): void {
    const letters = charactersFrom(0x61, 0x7b);
    const pairs = letters.flatMap((first) => letters.map((second) => first + second));
    for (const character of charactersFrom(0xc0, 0x180)) {
      const pair = pairs.find((each) => byLetter(each, character) === 0);
      if (!pair || this.weights.has(pair)) continue;
      const letterCase = character === character.toLowerCase() ? 1 : 2;
      this.weights.set(
        character,
        [...pair].map((letter, i) => [this.weightsOf(letter)[0][0], 1 + i, letterCase]),
      );
    }
  }

  /** What is not in the table follows it, in the order of its code. */
  private weightsOf(unit: string): readonly Weights[] {
    const code = unit.codePointAt(0) ?? 0;
    return (
      this.weights.get(unit) ?? [
        [0xf000 + (code >> 12), 1, 1],
        [1 + (code & 0xfff), 1, 1],
      ]
    );
  }

  keyOf(text: string): Buffer {
    const all = (text.normalize().match(this.units) ?? []).flatMap((unit) => this.weightsOf(unit));
    const words = [0, 1, 2].flatMap((level) => [...all.map((weights) => weights[level]).filter(Boolean), 0]);
    return Buffer.from(Uint16Array.from(words).buffer).swap16();
  }
}

const collations = new Map<string, Collation>();

function localeNamed(name: string): string {
  const tag = name.replace(/\.utf-?8$|-x-icu$/i, "").replaceAll("_", "-");
  try {
    return Intl.Collator.supportedLocalesOf(tag)[0] ?? fail("BAD_ARGUMENTS", "No such locale");
  } catch (cause) {
    return fail("UNSUPPORTED_COLLATION_LOCALE", `Unknown collation '${name}'`, {
      hint: "use a locale such as 'de'",
      cause,
    });
  }
}

const holdsText = (type: DataType): boolean => {
  const layout = layoutOf(type);
  return "children" in layout ? type.kind !== "Map" && layout.children.some(holdsText) : isText(type);
};

export function bindCollationKey(site: CallSite): ScalarBinding {
  const { compose } = site;
  const [value, name] = site.args;
  const locale = localeNamed(constantText(site, 1) ?? "");
  if (!holdsText(value.type))
    fail("BAD_COLLATION", `Only strings have a collation, and this is ${typeName(value.type)}`);
  const keyed = (part: Argument): Argument => (holdsText(part.type) ? compose.call("collationKey", part, name) : part);
  if (value.type.kind === "Array") return sameAs(mapped(site, [value], keyed));
  if (value.type.kind === "Tuple") return sameAs(compose.call("tuple", ...compose.fields(value).map(keyed)));
  const evaluate = (text: Buffer): Buffer => {
    const collation = collations.get(locale) ?? new Collation(locale);
    collations.set(locale, collation);
    return collation.keyOf(text.toString());
  };
  return { type: types.String, onBytes: true, evaluate };
}

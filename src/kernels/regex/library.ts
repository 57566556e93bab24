/** What `re2js` does for us: it runs the patterns that are not compiled, and knows Unicode's classes and cases. */
import type { RE2JS } from "re2js";
import { fail } from "../../common/errors.js";

const LONGEST_PATTERN = 1_000_000;
const LONGEST_QUOTE = 200;
const MOST_KEPT_PROGRAMS = 256;
const programs = new Map<string, RE2JS>();

const shortened = (text: string): string => (text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);

/** `flags` holds the letters i, m and s, as in `(?ims)`. */
export function libraryProgram(pattern: string, flags: string): RE2JS {
  const source = flags ? `(?${flags})${pattern}` : pattern;
  let program = programs.get(source);
  if (!program) {
    if (pattern.length > LONGEST_PATTERN) {
      fail("CANNOT_COMPILE_REGEXP", `A regular expression can have at most ${LONGEST_PATTERN} characters`);
    }
    const library: typeof import("re2js") = require("re2js");
    try {
      program = library.RE2JS.compile(source);
    } catch (cause) {
      const reason = (cause as Error).message.replace(/^error parsing regexp: /, "").replace(source, () => pattern);
      fail("CANNOT_COMPILE_REGEXP", `Invalid regular expression '${shortened(pattern)}': ${shortened(reason)}`, {
        hint: "the syntax is RE2's, which has no back-references or look-around",
        cause,
      });
    }
    if (programs.size >= MOST_KEPT_PROGRAMS) programs.clear();
    programs.set(source, program);
  }
  return program;
}

type Instruction = Readonly<{ runes: ArrayLike<number> }>;

/** The ranges of the characters that the inside of a bracket leaves out. Undefined if that is invalid, or leaves few. */
export function rangesOutside(members: string, flags: string): [number, number][] | undefined {
  let program: RE2JS;
  try {
    program = libraryProgram(`[^${members}]`, flags);
  } catch {
    return undefined;
  }
  // The complement is asked for because the library keeps a lone letter and its other case as one number and a flag.
  const { inst } = (program.re2() as unknown as { prog: { inst: Instruction[] } }).prog;
  const ends = inst.find(({ runes }) => runes.length > 2)?.runes;
  return ends && Array.from({ length: ends.length / 2 }, (_, i) => [ends[2 * i], ends[2 * i + 1]]);
}

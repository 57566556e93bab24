/** Measuring, cutting and joining strings. */
import {
  changeCase,
  decodeCharacter,
  type LetterCase,
  nextCharacter,
  previousCharacter,
} from "../../../kernels/characters.js";
import { Integer } from "../../../kernels/integer.js";
import type { I32 } from "../../../kernels/numbers.js";
import { SqlValue } from "../../../kernels/sql-value.js";
import { Text } from "../../../kernels/text.js";
import { findText } from "../../../kernels/text-search.js";
import { fixedBytesOf, isAddress, isNested, type TupleType, types } from "../../../types/data-type.js";
import { layoutOf } from "../../../types/layout.js";
import type { CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { example, expect, expectAt, isStandard, named, truthType } from "../arguments.js";
import { reversed } from "../arrays/arranging.js";
import { sameAs } from "../define.js";
import { asCount, between } from "../numbers/numeric.js";
import {
  afterBytes,
  asLength,
  BYTES,
  CHARACTERS,
  checkedSize,
  firstBytes,
  type Measure,
  measureOf,
  spanning,
  TextBuffer,
} from "./text.js";

const isList = ({ args }: CallSite): boolean => layoutOf(args[0].type).kind === "list";

function bindLength(site: CallSite, measure: Measure): ScalarBinding {
  if (!isList(site)) expect(site, "a string");
  const { count } = isList(site) ? BYTES : measure;
  return { type: types.UInt64, emit: (_, [{ text }]) => asLength(count(text)) };
}

function bindEmptiness(site: CallSite, wanted: boolean): ScalarBinding {
  const { type } = site.args[0];
  if (type.kind === "UUID" || isAddress(type)) {
    return { type: truthType(site), emit: (_, [{ integer }]) => Integer.ofFlag(integer.ne(0).xor(Number(wanted))) };
  }
  if (fixedBytesOf(type)) return { type: types.Nothing, argumentTypes: [types.String] };
  if (!isList(site)) expect(site, "a string");
  return {
    type: truthType(site),
    emit: (_, [{ text }]) => Integer.ofFlag(wanted ? text.length.eq(0) : text.length.ne(0)),
  };
}

/** A count from the start, or from the end if it is negative. The text is measured only then. */
function fromEitherEnd(measure: Measure, text: Text, isFromEnd: I32, count: I32): I32 {
  return count.fn.choose(
    isFromEnd,
    () => measure.count(text).add(count),
    () => count,
  );
}

function emitSubstring(site: CallSite, [{ text }, from, length]: readonly SqlValue[]): Text {
  const { fn } = text.address;
  const measure = measureOf(site);
  const position = asCount(from);
  const start = fromEitherEnd(measure, text, from.integer.isNegative(), position.sub(position.ge(0)));
  // The standard has a position 0, just before the first. In ClickHouse it gives nothing.
  const isVoid = isStandard(site) ? fn.i32(0) : position.isZero();
  const skipped = measure.bytesOf(text, start.max(0));
  const rest = afterBytes(text, isVoid.select(text.length, skipped));
  if (!length) return rest;
  const isNegative = length.integer.isNegative();
  const count = isNegative.select(asCount(length), asCount(length).add(start.min(0)));
  return firstBytes(rest, measure.bytesOf(rest, fromEitherEnd(measure, rest, isNegative, count).max(0)));
}

function bindEnd(site: CallSite, side: "left" | "right"): ScalarBinding {
  expect(site, "a string", "an integer");
  const measure = measureOf(site);
  const emit = (_: EmitScope, [{ text }, count]: readonly SqlValue[]): Text => {
    const isNegative = count.integer.isNegative();
    const cut =
      side === "left"
        ? fromEitherEnd(measure, text, isNegative, asCount(count))
        : fromEitherEnd(measure, text, isNegative.not(), asCount(count).neg());
    return (side === "left" ? firstBytes : afterBytes)(text, measure.bytesOf(text, cut.max(0)));
  };
  return { type: types.String, emit };
}

function concatenate(scope: EmitScope, pieces: readonly Text[]): Text {
  const size = checkedSize(
    scope,
    pieces.map(({ length }) => asLength(length)).reduce((a, b) => a.add(b)),
  );
  const address = scope.allocate(size);
  scope.fn.when(size, () => pieces.reduce((at, piece) => piece.copyTo(at).end, address));
  return new Text(address, size);
}

const joining = (site: CallSite): Omit<ScalarBinding, "emit"> => ({
  type: types.String,
  argumentTypes: site.args.map(() => types.String),
  costly: true,
});

function bindConcat(site: CallSite): ScalarBinding {
  if (site.args.length === 0) return { type: types.String, constant: "" };
  const [{ kind }] = site.args.map(({ type }) => type);
  if (isNested(site.args[0].type) && site.args.length > 1 && site.args.every(({ type }) => type.kind === kind)) {
    return sameAs(site.compose.call(`${kind.toLowerCase()}Concat`, ...site.args));
  }
  return {
    ...joining(site),
    emit: (scope, args) =>
      concatenate(
        scope,
        args.map(({ text }) => text),
      ),
  };
}

function bindConcatWithSeparator(site: CallSite): ScalarBinding {
  const skipsNulls = isStandard(site);
  const isNullable = site.args.some(({ type }, i) => type.nullable && (i === 0 || !skipsNulls));
  const type = { ...types.String, nullable: isNullable };
  const emit = (scope: EmitScope, [separator, ...values]: readonly SqlValue[]): SqlValue => {
    const none = scope.fn.i32(0);
    const onlyIf = (condition: I32, text: Text): Text => firstBytes(text, condition.select(text.length, none));
    const pieces = [onlyIf(none, separator.text)];
    let [hasBegun, isNull] = [none, separator.isNull];
    for (const value of values) {
      const isPresent = value.isNull.not();
      pieces.push(onlyIf(hasBegun.and(isPresent), separator.text), onlyIf(isPresent, value.text));
      hasBegun = hasBegun.or(isPresent);
      if (!skipsNulls) isNull = isNull.or(value.isNull);
    }
    return new SqlValue(type, concatenate(scope, pieces), isNull);
  };
  return { ...joining(site), type, emit };
}

function bindCase(site: CallSite, to: LetterCase): ScalarBinding {
  expect(site, "a string");
  const asciiOnly = measureOf(site) === BYTES;
  return {
    type: types.String,
    costly: true,
    emit: (scope, [{ text }]) => changeCase(text, to, asciiOnly, (bytes) => scope.allocate(bytes)),
  };
}

const SPACE = 0x20;

function bindTrim(site: CallSite, sides: Readonly<{ left: boolean; right: boolean }>): ScalarBinding {
  expect(site, "a string");
  const emit = ({ fn }: EmitScope, [{ text }, set]: readonly SqlValue[]): Text => {
    const [start, end] = [fn.variable(text.address), fn.variable(text.end)];
    const isTrimmed = (from: I32, to: I32): I32 =>
      set ? findText(set.text, spanning(from, to)).ge(0) : from.load("u8").eq(SPACE);
    const hasMore = (): I32 => start.get().ltU(end.get());
    if (sides.left) {
      fn.while(hasMore, (exit) => {
        const next = set ? nextCharacter(start.get(), end.get()) : start.get().add(1);
        exit.jumpIf(isTrimmed(start.get(), next).not());
        start.set(next);
      });
    }
    if (sides.right) {
      fn.while(hasMore, (exit) => {
        const previous = set ? previousCharacter(end.get(), start.get()) : end.get().sub(1);
        exit.jumpIf(isTrimmed(previous, end.get()).not());
        end.set(previous);
      });
    }
    return spanning(start.get(), end.get());
  };
  return { type: types.String, emit };
}

function emitRepeat(scope: EmitScope, [{ text }, count]: readonly SqlValue[]): Text {
  const size = checkedSize(scope, asLength(text.length).mul(count.integer.max(0)));
  const address = scope.allocate(size);
  scope.fn.forRange(0, size, (offset) => void text.copyTo(address.add(offset)), text.length);
  return new Text(address, size);
}

function bindPad(site: CallSite, side: "left" | "right"): ScalarBinding {
  expect(site, "a string", "an integer", "a string");
  const measure = measureOf(site);
  const emit = (scope: EmitScope, [{ text }, length, filler]: readonly SqlValue[]): Text => {
    const { fn } = scope;
    const wanted = checkedSize(scope, length.integer.max(0));
    const fill = filler?.text ?? new Text(scope.allocate(fn.i32(1)), fn.i32(1));
    if (!filler) fill.address.store("u8", SPACE);
    const kept = firstBytes(text, measure.bytesOf(text, wanted));
    const fillUnits = measure.count(fill);
    const missing = fillUnits.select(wanted.sub(measure.count(kept)), fn.i32(0));
    const result = new TextBuffer(scope, kept.length.add(missing));
    if (side === "right") result.append(kept);
    const appendFill = (done: I32): void => result.append(firstBytes(fill, measure.bytesOf(fill, missing.sub(done))));
    fn.forRange(0, missing, appendFill, fillUnits);
    if (side === "left") result.append(kept);
    return result.text;
  };
  return { type: types.String, costly: true, canFail: true, emit };
}

function bindReverse(site: CallSite): ScalarBinding {
  const { type } = site.args[0];
  if (type.kind === "Array") return { type, emit: (scope, [list]) => reversed(scope, list) };
  if (type.kind === "Tuple") {
    const fields = site.compose.call("tuple", ...site.compose.fields(site.args[0]).reverse());
    return sameAs(site.compose.cast(fields, { ...fields.type, names: type.names?.toReversed() } as TupleType));
  }
  expect(site, "a string");
  const emit = (scope: EmitScope, [{ text }]: readonly SqlValue[]): Text => {
    const { fn } = scope;
    const target = scope.allocate(text.length);
    const end = fn.variable(text.end);
    fn.while(
      () => end.get().gtU(text.address),
      () => {
        const start = measureOf(site) === BYTES ? end.get().sub(1) : previousCharacter(end.get(), text.address);
        spanning(start, end.get()).copyTo(target.add(text.end.sub(end.get())));
        end.set(start);
      },
    );
    return new Text(target, text.length);
  };
  return { type: types.String, costly: true, emit };
}

function bindFirstCode(site: CallSite, measure: Measure): ScalarBinding {
  expectAt(site, 0, "a string");
  return {
    type: types.Int32,
    emit: ({ fn }, [{ text }]) => {
      const code = measure === BYTES ? text.address.load("u8") : decodeCharacter(text.address, text.end).point;
      return Integer.of(text.length.select(code, fn.i32(0)), between(0, 2 ** 21));
    },
  };
}

/** A function that counts bytes under ClickHouse's semantics, and its twin that always counts characters. */
export function withUtf8Twin(definition: ScalarFunction): ScalarFunction[] {
  const { name, examples } = definition;
  const twin = `${name}UTF8`;
  return [
    definition,
    {
      ...definition,
      name: twin,
      aliases: [],
      summary: `As \`${name}\`, by characters under either semantics.`,
      examples: examples.map(({ sql, result }) => ({ sql: sql.replaceAll(`${name}(`, `${twin}(`), result })),
    },
  ];
}

const measured = (): ScalarFunction[] => [
  {
    ...named("substring substr mid byteSlice"),
    summary: "The part from a position, counted from 1 or back from -1, of at most a given length.",
    examples: example("substring('größer', 3, 2), substring('größer', -2)", "öß\ter"),
    arity: [2, 3],
    bind: (site) => {
      expect(site, "a string", "an integer");
      return { type: types.String, emit: (_, args) => emitSubstring(site, args) };
    },
  },
  {
    name: "left",
    summary: "The first `n` characters, or all but the last `-n`.",
    examples: example("left('größer', 3), left('größer', -1)", "grö\tgröße"),
    arity: 2,
    bind: (site) => bindEnd(site, "left"),
  },
  {
    name: "right",
    summary: "The last `n` characters, or all but the first `-n`.",
    examples: example("right('größer', 3), right('größer', -1)", "ßer\trößer"),
    arity: 2,
    bind: (site) => bindEnd(site, "right"),
  },
  {
    ...named("lower lcase"),
    summary: "The text in lower case.",
    examples: example("lower('Über ÉTÉ')", "über été"),
    arity: 1,
    bind: (site) => bindCase(site, "lower"),
  },
  {
    ...named("upper ucase"),
    summary: "The text in upper case.",
    examples: example("upper('привет, world')", "ПРИВЕТ, WORLD"),
    arity: 1,
    bind: (site) => bindCase(site, "upper"),
  },
  {
    ...named("leftPad lpad"),
    summary: "Fills in before the text, with spaces or a given string, or cuts it, to make an exact length.",
    examples: example("leftPad('é', 4, 'ab'), leftPad('hello', 2)", "abaé\the"),
    arity: [2, 3],
    bind: (site) => bindPad(site, "left"),
  },
  {
    ...named("rightPad rpad"),
    summary: "Fills in after the text, with spaces or a given string, or cuts it, to make an exact length.",
    examples: example("rightPad('é', 3, '.')", "é.."),
    arity: [2, 3],
    bind: (site) => bindPad(site, "right"),
  },
  {
    name: "reverse",
    summary: "A string or an array from its end to its start.",
    examples: example("reverse('año')", "oña"),
    arity: 1,
    bind: bindReverse,
  },
];

const trim = (names: string, where: string, result: string): ScalarFunction => ({
  ...named(names),
  summary: `Removes spaces, or any of the given characters, from ${where}.`,
  examples: example(`${named(names).name}('-+a-b+', '+-')`, result),
  arity: [1, 2],
  bind: (site) => bindTrim(site, { left: site.name !== "trimRight", right: site.name !== "trimLeft" }),
});

export const stringFunctions = (): ScalarFunction[] => [
  ...measured().flatMap(withUtf8Twin),
  {
    ...named("length len cardinality array_length"),
    summary: "The characters in a string, or the elements in an array or map.",
    examples: example("length('größer'), length([1, 2])", "6\t2"),
    arity: 1,
    bind: (site) => bindLength(site, measureOf(site)),
  },
  {
    ...named("lengthUTF8 char_length character_length"),
    summary: "The characters in a string, under either semantics.",
    examples: example("lengthUTF8('größer')", "6"),
    arity: 1,
    bind: (site) => bindLength(site, CHARACTERS),
  },
  {
    ...named("octet_length strlen"),
    summary: "The bytes in a string, under either semantics.",
    examples: example("strlen('größer')", "8"),
    arity: 1,
    bind: (site) => bindLength(site, BYTES),
  },
  {
    name: "empty",
    summary: "Whether a string, array or map has nothing in it.",
    examples: example("empty(''), empty([0])", "true\tfalse"),
    arity: 1,
    bind: (site) => bindEmptiness(site, true),
  },
  {
    name: "notEmpty",
    summary: "Whether a string, array or map has anything in it.",
    examples: example("notEmpty(' ')", "true"),
    arity: 1,
    bind: (site) => bindEmptiness(site, false),
  },
  {
    ...named("concat concatAssumeInjective"),
    summary: "`a || b`: values joined as text, or arrays joined into one. It is NULL if any argument is.",
    examples: example("'row ' || 7, concat([1], [2, 3])", "row 7\t[1,2,3]"),
    arity: [0, Infinity],
    bind: bindConcat,
  },
  {
    ...named("concatWithSeparator concat_ws concatWithSeparatorAssumeInjective"),
    summary: "The other arguments joined by the first. NULLs among them are left out.",
    examples: example("concat_ws('-', 'a', NULL, 1)", "a-1"),
    arity: [1, Infinity],
    traits: { nulls: "custom" },
    bind: bindConcatWithSeparator,
  },
  trim("trimBoth trim btrim", "both ends", "a-b"),
  trim("trimLeft ltrim", "the start", "a-b+"),
  trim("trimRight rtrim", "the end", "-+a-b"),
  {
    name: "repeat",
    summary: "The text `n` times over.",
    examples: example("repeat('ab', 3)", "ababab"),
    arity: 2,
    bind: (site) => {
      expect(site, "a string", "an integer");
      return { type: types.String, costly: true, canFail: true, emit: emitRepeat };
    },
  },
  {
    ...named("ascii unicode ord"),
    summary: "The code of the first character, or 0 for an empty string.",
    examples: example("ascii('A'), ascii('é')", "65\t233"),
    arity: 1,
    bind: (site) => bindFirstCode(site, measureOf(site)),
  },
];

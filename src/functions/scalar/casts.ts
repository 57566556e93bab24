import { fail, present } from "../../common/errors.js";
import { timeZoneNamed } from "../../common/time-zone.js";
import { bare, type DataType, isTimestamp, scaleOf, typeName, types, withNullable } from "../../types/data-type.js";
import { typeFromText } from "../../types/from-syntax.js";
import { defaultValue } from "../../types/value.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../definition.js";
import { argumentsFrom, constantInteger, constantText, example, wrongArgument } from "./arguments.js";
import type { Conversion } from "./conversion.js";
import { OWN_NULLS, sameAs } from "./define.js";
import { relabel } from "./logic.js";
import { bindCast } from "./nested-conversion.js";
import { ownZone } from "./time/moment.js";

/** The name of a zone in an optional argument, or else that of the value being converted. */
function zoneArgument(site: CallSite, index: number): string | undefined {
  const name = constantText(site, index) || ownZone(site.args[0].type);
  return name && timeZoneNamed(name).name;
}

function convertFirst(site: CallSite, to: DataType, details: Partial<Conversion> = {}): ScalarBinding {
  const { args, conventions } = site;
  const from = args[0].type;
  const target = withNullable(to, to.nullable || from.nullable);
  return {
    ...bindCast(site, { from, to: target, conventions, onFailure: "error", ...details }),
    bakedArguments: argumentsFrom(site, 1),
  };
}

type Target = Readonly<{
  name: string;
  arity: ScalarFunction["arity"];
  /** The example's text, what follows it in the call, and the zero of the type. */
  sample: readonly [text: string, rest: string, zero: string];
  typeAt(site: CallSite): DataType;
}>;

const fixed = (name: keyof typeof types, text: string, zero = "0"): Target => ({
  name,
  arity: name.startsWith("Date") ? [1, 2] : 1,
  sample: [text, "", zero],
  typeAt: () => types[name] as DataType,
});

const decimal = (bits: number, precision: number): Target => ({
  name: `Decimal${bits}`,
  arity: 2,
  sample: ["12.5", ", 1", "0"],
  typeAt: (site) => types.Decimal(precision, present(constantInteger(site, 1, 0, precision), "scale")),
});

const timestamp64At = (site: CallSite): DataType =>
  types.DateTime64(constantInteger(site, 1, 0, 9) ?? 3, zoneArgument(site, 2));

function timestampAt(site: CallSite): DataType {
  if (site.args[1]?.type.kind !== "Int") return types.DateTime(zoneArgument(site, 1));
  return scaleOf(timestamp64At(site)) ? timestamp64At(site) : types.DateTime(zoneArgument(site, 2));
}

const targets = (): Target[] => [
  ...([8, 16, 32, 64, 128] as const).flatMap((bits) => [fixed(`Int${bits}`, "-42"), fixed(`UInt${bits}`, "42")]),
  fixed("Float32", "0.1"),
  fixed("Float64", "0.1"),
  fixed("Bool", "true", "false"),
  fixed("Date", "2024-02-29", "1970-01-01"),
  fixed("Date32", "1950-06-01", "1970-01-01"),
  fixed("UUID", "61f0c404-5cb3-11e7-907b-a6006ad3dba0", "00000000-0000-0000-0000-000000000000"),
  fixed("IPv4", "192.168.0.1", "0.0.0.0"),
  fixed("IPv6", "2001:db8::1", "::"),
  fixed("Time", "13:05:09", "00:00:00"),
  {
    name: "Time64",
    arity: [1, 2],
    sample: ["13:05:09.125", ", 3", "00:00:00.000"],
    typeAt: (site) => types.Time64(constantInteger(site, 1, 0, 9) ?? 3),
  },
  decimal(32, 9),
  decimal(64, 18),
  decimal(128, 38),
  { name: "DateTime", arity: [1, 3], sample: ["2024-02-29 13:05:09", "", "1970-01-01 00:00:00"], typeAt: timestampAt },
  {
    name: "DateTime64",
    arity: [1, 3],
    sample: ["2024-02-29 13:05:09.125", ", 3", "1970-01-01 00:00:00.000"],
    typeAt: timestamp64At,
  },
];

function conversionFamily({ name, arity, sample: [text, rest, zero], typeAt }: Target): ScalarFunction[] {
  const isDate = name === "Date" || name === "Date32";
  const bind = (site: CallSite, to: DataType, details: Partial<Conversion> = {}): ScalarBinding =>
    convertFirst(site, to, { zoneName: isDate ? zoneArgument(site, 1) : undefined, ...details });
  const lenient = { onFailure: "default", accurate: true } as const;
  return [
    {
      name: `to${name}`,
      aliases: { Date: ["date"], DateTime: ["toDateTime32"] }[name],
      summary: `Converts to ${name}, as a cast does.`,
      examples: example(`to${name}('${text}'${rest})`, text),
      arity,
      bind: (site) => bind(site, typeAt(site)),
    },
    {
      name: `to${name}OrNull`,
      summary: `Converts to ${name}, or gives NULL where that fails.`,
      examples: example(`to${name}OrNull('${text}'${rest}), to${name}OrNull('?'${rest})`, `${text}\t\\N`),
      arity,
      bind: (site) => bind(site, withNullable(typeAt(site), true), lenient),
    },
    {
      name: `to${name}OrZero`,
      summary: `Converts to ${name}, or gives the type's zero where that fails.`,
      examples: example(`to${name}OrZero('?'${rest})`, zero),
      arity,
      bind: (site) => bind(site, typeAt(site), { ...lenient, to: typeAt(site) }),
    },
    {
      name: `to${name}OrDefault`,
      summary: `Converts to ${name}, or gives a last argument of that type, or else its zero, where that fails.`,
      examples: example(`to${name}OrDefault('?'${rest}, to${name}('${text}'${rest}))`, text),
      arity: [typeof arity === "number" ? arity : arity[0], (typeof arity === "number" ? arity : arity[1]) + 1],
      traits: OWN_NULLS,
      bind: (site) => {
        const last = site.args[site.args.length - 1];
        const isParameter =
          (last.type.kind === "String" && name.startsWith("Date")) || (rest !== "" && site.args.length === 2);
        const fallback = site.args.length > 1 && !isParameter ? last : undefined;
        const args = fallback ? site.args.slice(0, -1) : site.args;
        return orDefault(site, typeAt({ ...site, args }), fallback);
      },
    },
  ];
}

function orDefault({ compose, args: [value] }: CallSite, named: DataType, fallback?: Argument): ScalarBinding {
  const type = withNullable(named, named.nullable || Boolean(fallback?.type.nullable));
  const otherwise = fallback ? compose.cast(fallback, type) : compose.constant(type, defaultValue(type));
  const converted = compose.call("accurateCastOrNull", value, compose.literal(typeName(type)));
  return sameAs(compose.cast(compose.call("coalesce", converted, otherwise), type));
}

const typeArgument = (site: CallSite): DataType =>
  typeFromText(constantText(site, 1) ?? "", site.conventions.semantics);

export const castFunctions = (): ScalarFunction[] => [
  {
    name: "CAST",
    summary: "`CAST(x AS type)` or `x::type`. A value that the type cannot hold is an error.",
    examples: example("CAST(2.5 AS INTEGER), '2024-02-29'::DATE", "3\t2024-02-29"),
    arity: 1,
    traits: { nulls: "custom" },
    bind: (site) => {
      const { args, target, conventions } = site;
      const to = target ?? fail("BAD_ARGUMENTS", "CAST needs a type");
      return bindCast(site, { from: args[0].type, to, conventions, onFailure: "error" });
    },
  },
  {
    name: "accurateCast",
    summary: "Converts to the type that a string names, and never wraps around.",
    examples: example("accurateCast(200, 'Int16')", "200"),
    arity: 2,
    bind: (site) => convertFirst(site, typeArgument(site), { accurate: true }),
  },
  {
    name: "accurateCastOrNull",
    summary: "`TRY_CAST(x AS type)`: converts, or gives NULL where that fails.",
    examples: example("accurateCastOrNull(200, 'Int8'), accurateCastOrNull('7', 'Int8')", "\\N\t7"),
    arity: 2,
    bind: (site) =>
      convertFirst(site, withNullable(typeArgument(site), true), { accurate: true, onFailure: "default" }),
  },
  {
    name: "accurateCastOrDefault",
    summary: "Converts, or gives a third argument or the type's default where that fails.",
    examples: example("accurateCastOrDefault(200, 'Int8', -1)", "-1"),
    arity: [2, 3],
    traits: OWN_NULLS,
    bind: (site) => orDefault(site, typeArgument(site), site.args[2]),
  },
  ...targets().flatMap(conversionFamily),
  {
    name: "toString",
    summary: "Any value as text. A timestamp may be followed by the zone to show it in.",
    examples: example("toString([1, 2]), toString(toDateTime(0), 'Asia/Tokyo')", "[1,2]\t1970-01-01 09:00:00"),
    arity: [1, 2],
    bind: (site) => convertFirst(site, types.String, { zoneName: zoneArgument(site, 1) }),
  },
  {
    name: "toFixedString",
    summary: "A string, filled up to a number of bytes with zeros. A longer one is an error.",
    examples: example("toFixedString('ab', 3)", "ab\\0"),
    arity: 2,
    bind: (site) => convertFirst(site, types.FixedString(present(constantInteger(site, 1, 1, 0xffffff), "length"))),
  },
  {
    name: "toTimeZone",
    summary: "The same instant, shown and taken apart in another zone.",
    examples: example("toTimeZone(toDateTime('2024-07-01 12:00:00'), 'Europe/Berlin')", "2024-07-01 14:00:00"),
    arity: 2,
    bind: (site) => {
      const { type } = site.args[0];
      if (!isTimestamp(type)) wrongArgument(site, 0, "a timestamp");
      return relabel({ ...bare(type), timeZone: zoneArgument(site, 1) });
    },
  },
  {
    name: "toLowCardinality",
    summary: "The value under a LowCardinality type.",
    examples: example("toTypeName(toLowCardinality('a'))", "LowCardinality(String)"),
    arity: 1,
    traits: { nulls: "custom" },
    bind: ({ args }) => relabel({ ...args[0].type, lowCardinality: true }),
  },
];

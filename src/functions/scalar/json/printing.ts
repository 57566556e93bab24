/** Values as JSON, composed of the functions that print their parts. */
import { fail } from "../../../common/errors.js";
import { emitEscape, emitEscapeGrowth, escapings } from "../../../kernels/escaping.js";
import { isNested, types } from "../../../types/data-type.js";
import { isJsonString } from "../../../types/json-value.js";
import type { Argument, CallSite, ScalarFunction } from "../../definition.js";
import { isStandard } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { nullAlongWith, OWN_NULLS, scalar } from "../define.js";
import { spanning } from "../strings/text.js";

/** The value's text, in quotes. */
function stringOf(site: CallSite, value: Argument): Argument {
  if (value.type.kind === "Nothing") return site.compose.literal('"null"');
  const escaping = isStandard(site) ? escapings.json : escapings.jsonAndSlashes;
  const text = value.type.kind === "String" ? value : site.compose.call("toString", value);
  return site.compose.apply(`json.string.${escaping.name}`, [text], {
    type: types.String,
    costly: true,
    emit: ({ fn, allocate }, [{ text: plain }]) => {
      const growth = emitEscapeGrowth(plain, escaping);
      const start = allocate(plain.length.add(growth).add(2));
      const end = fn.choose(
        growth,
        () => emitEscape(plain, escaping, start.add(1)),
        () => plain.copyTo(start.add(1)).end,
      );
      for (const at of [start, end]) at.store("u8", 0x22);
      return spanning(start, end.add(1));
    },
  });
}

/** Each item is some texts, which a colon joins. */
function enclosed({ compose }: CallSite, [open, close]: string, items: readonly Argument[][]): Argument {
  const texts = items.flatMap((parts, i) =>
    parts.flatMap((part, j) => (i + j > 0 ? [compose.literal(j ? ":" : ","), part] : [part])),
  );
  return compose.call("concat", compose.literal(open), ...texts, compose.literal(close));
}

function nestedJson(site: CallSite, value: Argument): Argument {
  const { compose } = site;
  const { type } = value;
  const joined = (items: Argument): Argument[][] => [[compose.call("arrayStringConcat", items, compose.literal(","))]];
  if (type.kind === "Tuple") {
    const fields = compose.fields(value).map((field) => jsonOf(site, field));
    const keys = type.names?.map((name) => [stringOf(site, compose.literal(name))]);
    return enclosed(
      site,
      keys ? "{}" : "[]",
      fields.map((field, i) => [...(keys?.[i] ?? []), field]),
    );
  }
  if (type.kind === "Array") return enclosed(site, "[]", joined(mapped(site, [value], (item) => jsonOf(site, item))));
  const members = mapped(site, [compose.call("mapKeys", value), compose.call("mapValues", value)], (key, item) =>
    compose.call("concat", stringOf(site, key), compose.literal(":"), jsonOf(site, item)),
  );
  return enclosed(site, "{}", joined(members));
}

/** It is never NULL. */
function jsonOf(site: CallSite, value: Argument): Argument {
  const { compose } = site;
  const { type } = value;
  const nullText = compose.literal("null");
  if (type.kind === "Nothing") return nullText;
  const scalarJson = (): Argument => (isJsonString(type, {}) ? stringOf(site, value) : compose.call("toString", value));
  const text = isNested(type) ? nestedJson(site, value) : scalarJson();
  const finite = type.kind === "Float" ? compose.call("if", compose.call("isFinite", value), text, nullText) : text;
  return type.nullable
    ? compose.call("if", compose.call("isNull", value), nullText, compose.call("assumeNotNull", finite))
    : finite;
}

function objectOf(site: CallSite, ...args: Argument[]): Argument {
  if (args.length % 2)
    fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", `Function ${site.name} takes pairs of a key and a value`);
  const keyOf = (key: Argument): Argument =>
    site.compose.call("coalesce", stringOf(site, key), site.compose.literal('"null"'));
  return enclosed(
    site,
    "{}",
    args.flatMap((value, i) => (i % 2 ? [[keyOf(args[i - 1]), jsonOf(site, value)]] : [])),
  );
}

export const jsonPrintingFunctions = (): ScalarFunction[] => [
  scalar("toJSONString to_json", "Any value as JSON.", ["map('a', [1, NULL])", '{"a":[1,null]}'], {
    takes: ["any"],
    expand: (site, value) => nullAlongWith(site, value, jsonOf(site, value)),
  }),
  scalar("json_array json_build_array", "A JSON array of the arguments.", ["1, 'a', NULL", '[1,"a",null]'], {
    takes: ["any*"],
    traits: OWN_NULLS,
    expand: (site, ...items) =>
      enclosed(
        site,
        "[]",
        items.map((item) => [jsonOf(site, item)]),
      ),
  }),
  scalar("json_object json_build_object", "A JSON object from keys and values in turn.", ["'a', 1", '{"a":1}'], {
    takes: ["any*"],
    traits: OWN_NULLS,
    expand: objectOf,
  }),
];

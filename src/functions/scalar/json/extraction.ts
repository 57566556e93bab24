/** ClickHouse's JSON functions, which take keys and positions as arguments and give a default where there is no value. */
import { Integer } from "../../../kernels/integer.js";
import { isKind, leadingValue } from "../../../kernels/json.js";
import { type DataType, types } from "../../../types/data-type.js";
import { typeFromText } from "../../../types/from-syntax.js";
import type { Argument, CallSite, ScalarFunction } from "../../definition.js";
import { constantText, truthType } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { type Sample, scalar } from "../define.js";
import { searcher } from "../strings/matching.js";
import { afterBytes } from "../strings/text.js";
import { JsonNodes } from "./nodes.js";

type Take = (json: JsonNodes, node: Argument, site: CallSite) => Argument;

const typeArgument = (site: CallSite): DataType =>
  typeFromText(constantText(site, site.args.length - 1) ?? "", site.conventions.semantics);

const DOCUMENT = `'{"a": "x", "b": [-1, 2.5, true]}'`;

/** `ownArguments` counts those at the end that are no part of the path. */
function atPath(name: string, summary: string, [path, result]: Sample, take: Take, ownArguments = 0): ScalarFunction {
  return scalar(name, summary, [path ? `${DOCUMENT}, ${path}` : DOCUMENT, result], {
    takes: ["string", ...new Array<"any">(ownArguments).fill("any"), "any*"],
    expand: (site, document, ...rest) => {
      const json = new JsonNodes(site, name.endsWith("CaseInsensitive"));
      const steps = rest.slice(0, rest.length - ownArguments);
      const node = json.descend(document, false, steps, (outer, step) => json.member(outer, step), steps[0]);
      return take(json, node, site);
    },
  });
}

const extracting = (suffix: string, what: string, sample: Sample, take: Take, ownArguments = 0): ScalarFunction[] => [
  atPath(`JSONExtract${suffix}`, `At a path of keys and positions: ${what}.`, sample, take, ownArguments),
  atPath(
    `JSONExtract${suffix}CaseInsensitive`,
    `As \`JSONExtract${suffix}\`, with keys in any case.`,
    sample,
    take,
    ownArguments,
  ),
];

function pairs(site: CallSite, json: JsonNodes, node: Argument, convert: (value: Argument) => Argument): Argument {
  const object = json.ofKind(node, "{");
  return mapped(site, [json.members(object, "key"), json.members(object)], (key, value) =>
    site.compose.call("tuple", key, convert(value)),
  );
}

const asString: Take = (json, node) => json.as(json.ofKind(node, '"'), types.String);
const asTruth: Take = (json, node, site) =>
  json.step("isTrue", node, truthType(site), (_, text) => Integer.ofFlag(isKind(text, "t")));

/** The numbers of the members are those of their first bytes, as in ClickHouse. */
const KINDS = { Null: 0, String: 34, Array: 91, Bool: 98, Double: 100, Int64: 105, UInt64: 117, Object: 123 };

function kindOfNode(text: string): number {
  if (!/^[-\d]/.test(text))
    return /^[tf]/.test(text) ? KINDS.Bool : /^["[{]/.test(text) ? text.charCodeAt(0) : KINDS.Null;
  if (/[.e]/i.test(text)) return KINDS.Double;
  return BigInt(text) < 2n ** 63n ? KINDS.Int64 : KINDS.UInt64;
}

/** What follows the first `"name":` anywhere in the text. */
function afterField(site: CallSite, text: Argument, name: Argument): Argument {
  const { compose } = site;
  const args = [text, compose.call("concat", compose.literal('"'), name, compose.literal('":'))];
  const search = searcher({ ...site, args });
  return compose.apply("simpleJSON.field", args, {
    ...search,
    type: types.String,
    emit: (_, [whole, field]) => {
      const offset = search.find(whole.text, field.text);
      return afterBytes(whole.text, offset.lt(0).select(whole.text.length, offset.add(field.text.length)));
    },
  });
}

function simple(suffix: string, what: string, [field, result]: Sample, take: Take): ScalarFunction {
  return scalar(
    `simpleJSON${suffix} visitParam${suffix}`,
    `${what} the first field of a name at any depth, by a plain search.`,
    [`'{"a":{"b":12,"c":"x"}}', ${field}`, result],
    {
      takes: ["string", "string"],
      expand: (site, text, name) => take(new JsonNodes(site), afterField(site, text, name), site),
    },
  );
}

const firstValue = (json: JsonNodes, rest: Argument): Argument =>
  json.step("leading", rest, types.String, (_, text) => leadingValue(text));

const numberAtStart =
  (type: string, pattern: string): Take =>
  (_, rest, { compose }) =>
    compose.call(`to${type}OrZero`, compose.call("extract", rest, compose.literal(`^"?(${pattern})`)));

export const jsonExtractionFunctions = (): ScalarFunction[] => [
  ...extracting(
    "",
    "the value as the type that the last argument names",
    ["'b', 'Array(Int8)'", "[-1,2,1]"],
    (json, node, site) => json.as(node, typeArgument(site)),
    1,
  ),
  ...extracting("String", "a string, or the JSON of any other value", ["'a'", "x"], (json, node) =>
    json.as(node, types.String),
  ),
  ...extracting("Int", "an Int64", ["'b', 1", "-1"], (json, node) => json.as(node, types.Int64)),
  ...extracting("UInt", "a UInt64", ["'b', 2", "2"], (json, node) => json.as(node, types.UInt64)),
  ...extracting("Float", "a Float64", ["'b', -2", "2.5"], (json, node) => json.as(node, types.Float64)),
  ...extracting("Bool", "whether the value is true", ["'b', 3", "true"], asTruth),
  ...extracting("Raw", "the value as JSON", ["'b'", "[-1,2.5,true]"], (json, node) => json.raw(node)),
  ...extracting("ArrayRaw", "each element of an array as JSON", ["'b'", "['-1','2.5','true']"], (json, node, site) =>
    mapped(site, [json.members(json.ofKind(node, "["))], (element) => json.raw(element)),
  ),
  ...extracting("Keys", "the keys of an object", ["", "['a','b']"], (json, node) =>
    json.members(json.ofKind(node, "{"), "key"),
  ),
  ...extracting(
    "KeysAndValues",
    "the pairs of an object, with values of the type that the last argument names",
    ["'String'", "[('a','x'),('b','[-1,2.5,true]')]"],
    (json, node, site) => pairs(site, json, node, (value) => json.as(value, typeArgument(site))),
    1,
  ),
  ...extracting(
    "KeysAndValuesRaw",
    "the pairs of an object, with values as JSON",
    ["", `[('a','"x"'),('b','[-1,2.5,true]')]`],
    (json, node, site) => pairs(site, json, node, (value) => json.raw(value)),
  ),
  atPath("JSONHas", "Whether there is a value at a path of keys and positions.", ["'b', 4", "false"], (json, node) =>
    json.exists(node),
  ),
  atPath("JSONLength", "The size of the array or object at a path, or 0.", ["'b'", "3"], (json, node) =>
    json.count(node),
  ),
  atPath("JSONType", "The kind of the value at a path.", ["'b', 2", "Double"], (_, node, { compose }) =>
    compose.apply("json.type", [node], { type: types.Enum(8, Object.entries(KINDS)), evaluate: kindOfNode }),
  ),
  atPath(
    "JSONKey",
    "The key at the position that ends a path.",
    ["2", "b"],
    (json, node, { args }) => json.as(json.member(node, args[args.length - 1], "key"), types.String),
    1,
  ),
  scalar("isValidJSON json_valid", "Whether a text is JSON.", ["@('[1, {}]'), @('[1,]')", "true\tfalse"], {
    takes: ["string"],
    expand: (site, text) => new JsonNodes(site).exists(new JsonNodes(site).root(text)),
  }),
  simple("Has", "Whether there is", ["'b'", "true"], (json, rest) => json.exists(rest)),
  simple("ExtractRaw", "The JSON of", ["'c'", '"x"'], firstValue),
  simple("ExtractString", "The string in", ["'c'", "x"], (json, rest, site) =>
    asString(json, firstValue(json, rest), site),
  ),
  simple("ExtractBool", "Whether true is in", ["'b'", "false"], (json, rest, site) =>
    asTruth(json, firstValue(json, rest), site),
  ),
  simple("ExtractInt", "The Int64 that starts", ["'b'", "12"], numberAtStart("Int64", "[-+]?\\d+")),
  simple("ExtractUInt", "The UInt64 that starts", ["'b'", "12"], numberAtStart("UInt64", "\\d+")),
  simple(
    "ExtractFloat",
    "The Float64 that starts",
    ["'b'", "12"],
    numberAtStart("Float64", "[-+]?\\d*\\.?\\d+(?:[eE][-+]?\\d+)?"),
  ),
];

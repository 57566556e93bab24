/** The JSON functions of the standard, PostgreSQL and DuckDB, which take a path and give NULL where there is no value. */
import { fail } from "../../../common/errors.js";
import { isKind } from "../../../kernels/json.js";
import { isJson, nullable, types } from "../../../types/data-type.js";
import { type Json, parseJson, printJson } from "../../../types/json.js";
import type { Argument, CallSite, ScalarFunction } from "../../definition.js";
import { constantText, isInteger, isStandard, isText } from "../arguments.js";
import { mapped } from "../arrays/lambdas.js";
import { type Sample, scalar } from "../define.js";
import { relabeled } from "../tuples.js";
import { JsonNodes } from "./nodes.js";
import { jsonPrintingFunctions } from "./printing.js";

/** A key, an index from 0 or back from -1, or every member of an object (`{`) or an array (`[`). */
type Step = string | number | Readonly<{ every: string }>;

const PATH_STEP = /\.\*|\[\*\]|\."((?:[^"\\]|\\.)*)"|\.([^.["]+)|\[(?:#(?=-))?(-?\d+)\]|\[["']([^\]]*)["']\]/gy;

function stepsOf(path: string): Step[] {
  if (path.startsWith("/"))
    return path
      .slice(1)
      .split("/")
      .map((part) => (/^\d+$/.test(part) ? Number(part) : part.replaceAll("~1", "/").replaceAll("~0", "~")));
  if (!path.startsWith("$")) return [path];
  const matches = [...path.slice(1).matchAll(PATH_STEP)];
  if (matches.map(([whole]) => whole).join("") !== path.slice(1)) {
    fail("BAD_ARGUMENTS", `Cannot read the JSON path '${path}'`, { hint: "write one such as $.a.b[0]" });
  }
  return matches.map(([whole, quoted, key, index, bracketed]) =>
    index
      ? Number(index)
      : (quoted?.replace(/\\(.)/g, "$1") ?? key ?? bracketed ?? { every: whole[0] === "[" ? "[" : "{" }),
  );
}

class Paths extends JsonNodes {
  /** A node; or, past a wildcard, an array of the nodes that are there. */
  follow(isStrict: boolean): Argument {
    const {
      args: [document, ...paths],
      compose,
    } = this.site;
    const steps = paths.flatMap<Step | Argument>((path) =>
      typeof path.constant === "string" ? stepsOf(path.constant) : [this.plainStep(path)],
    );
    const literal = (step: string | number | Argument): Argument =>
      typeof step === "object" ? step : compose.literal(step);
    const follow = (node: Argument, step: Step | Argument): Argument => {
      const next = (outer: Argument): Argument =>
        typeof step === "object" && "every" in step
          ? this.members(this.ofKind(outer, step.every))
          : this.child(outer, literal(step));
      if (node.type.kind !== "Array") return next(node);
      return compose.call(
        "arrayRemove",
        compose.call("arrayFlatten", mapped(this.site, [node], next)),
        compose.literal(""),
      );
    };
    const [first] = steps;
    const isKey = typeof first === "string" || (typeof first === "object" && "type" in first);
    return this.descend(document, isStrict, steps, follow, isKey ? literal(first) : undefined);
  }

  /** What varies by row can be a key or an index, but no path. */
  private plainStep(step: Argument): Argument {
    if (!isText(step.type)) return step;
    return this.site.compose.apply("json.key", [step], {
      type: types.String,
      canFail: true,
      emit: (scope, [{ text }]) => {
        scope.failIf(isKind(text, "$").or(isKind(text, "/")), "ILLEGAL_COLUMN", "The path '{}' must be constant", text);
        return text;
      },
    });
  }

  private child(node: Argument, which: Argument): Argument {
    const { compose } = this.site;
    if (!isInteger(which.type)) return this.member(node, which);
    return this.member(
      this.ofKind(node, "["),
      compose.call("plus", which, compose.call("greaterOrEquals", which, compose.literal(0))),
    );
  }

  orNull(node: Argument, value: Argument): Argument {
    const { compose } = this.site;
    return compose.call("if", this.exists(node), value, compose.constant(types.Null, null));
  }
}

type Take = (json: Paths, node: Argument, site: CallSite) => Argument;

const DOCUMENT = `'{"a": "x", "b": [1, {"c": 2}]}'`;

const byPath = (names: string, summary: string, [path, result]: Sample, take: Take): ScalarFunction =>
  scalar(names, summary, [`${DOCUMENT}, '${path}'`, result], {
    takes: ["string", "any*"],
    expand: (site) => {
      const json = new Paths(site);
      const found = json.follow(isStandard(site));
      return found.type.kind === "Array"
        ? mapped(site, [found], (node) => take(json, node, site))
        : take(json, found, site);
    },
  });

/** The standard's three take text that is not JSON as having no value. `take` is given an array of nodes. */
const overMatches = (name: string, summary: string, [path, result]: Sample, take: Take): ScalarFunction =>
  scalar(name, summary, [`${DOCUMENT}, '${path}'`, result], {
    takes: ["string", "string"],
    expand: (site) => {
      const { compose } = site;
      constantText(site, 1);
      const json = new Paths(site);
      const found = json.follow(false);
      return take(
        json,
        found.type.kind === "Array"
          ? found
          : compose.call("arrayRemove", compose.call("array", found), compose.literal("")),
        site,
      );
    },
  });

const asJson: Take = (json, node, site) => {
  const raw = site.compose.call("nullIf", json.raw(node), site.compose.literal(""));
  return isJson(site.args[0].type) ? relabeled(site, raw, nullable(types.JSON)) : raw;
};

const firstScalar: Take = (json, nodes, site) => {
  const { compose } = site;
  const node = compose.call("arrayElement", nodes, compose.literal(1));
  const isScalar = compose.call("not", compose.call("match", node, compose.literal("^[\\[{]")));
  const value = compose.call("if", isScalar, json.text(node), compose.constant(types.Null, null));
  return isStandard(site)
    ? value
    : compose.call("coalesce", value, compose.call("if", isScalar, node, compose.literal("")));
};

const allAsJson: Take = (json, nodes, site) => {
  const { compose } = site;
  const items = compose.call(
    "arrayStringConcat",
    mapped(site, [nodes], (node) => json.raw(node)),
    compose.literal(", "),
  );
  const list = compose.call("concat", compose.literal("["), items, compose.literal("]"));
  return compose.call(
    "if",
    json.exists(nodes),
    list,
    isStandard(site) ? compose.constant(types.Null, null) : compose.literal(""),
  );
};

const KIND_NAMES = { "{": "object", "[": "array", '"': "string", t: "boolean", f: "boolean", n: "null" };

const kindName: Take = (json, node, { compose }) => {
  const arms = Object.entries(KIND_NAMES).flatMap(([first, name]) => [
    compose.call("equals", json.kind(node), compose.literal(first.charCodeAt(0))),
    compose.literal(name),
  ]);
  return json.orNull(node, compose.call("multiIf", ...arms, compose.literal("number")));
};

const parsed = (text: string): Json => {
  const tree = parseJson(text);
  return tree === undefined ? fail("BAD_ARGUMENTS", `This is not JSON: '${text.slice(0, 100)}'`) : tree;
};

/** RFC 7386. */
function patched(target: Json | undefined, patch: Json): Json {
  if (!(patch instanceof Map)) return patch;
  const members = target instanceof Map ? target : new Map<string, Json>();
  for (const [key, value] of patch) {
    if (value === null) members.delete(key);
    else members.set(key, patched(members.get(key), value));
  }
  return members;
}

const pathsIn = (tree: Json, path: readonly string[]): string[] =>
  tree instanceof Map
    ? [...tree].flatMap(([key, value]) => pathsIn(value, [...path, key]))
    : tree === null
      ? []
      : [path.join(".")];

export const jsonPathFunctions = (): ScalarFunction[] => [
  byPath(
    "json_extract json_extract_path",
    "`j -> path`: the JSON at a key, an index from 0, or a path such as `$.a[0]`. A wildcard gives an array.",
    ["$.b[1]", '{"c":2}'],
    asJson,
  ),
  byPath(
    "json_extract_string json_extract_path_text",
    "`j ->> path`: as `json_extract`, but a string loses its quotes.",
    ["a", "x"],
    (json, node) => json.text(node),
  ),
  byPath(
    "json_array_length JSONArrayLength",
    "The length of the array that a text is or has at a path, or NULL.",
    ["b", "2"],
    (json, node) => json.orNull(json.ofKind(node, "["), json.count(node)),
  ),
  byPath("json_keys", "The keys of the object that a text is or has at a path.", ["$", "['a','b']"], (json, node) =>
    json.members(json.ofKind(node, "{"), "key"),
  ),
  byPath("json_typeof", "The kind of the value that a text is or has at a path.", ["b", "array"], kindName),
  overMatches("JSON_EXISTS", "Whether there is a value at a path.", ["$.b[*].c", "true"], (json, nodes) =>
    json.exists(nodes),
  ),
  overMatches(
    "JSON_VALUE",
    "The first value at a path as text, unless it is an array or object.",
    ["$.b[1].c", "2"],
    firstScalar,
  ),
  overMatches("JSON_QUERY", "The values at a path, as a JSON array.", ["$.b[*]", '[1, {"c":2}]'], allAsJson),
  ...jsonPrintingFunctions(),
  scalar(
    "JSONMergePatch json_merge_patch",
    "Documents merged from left to right. A null removes its key.",
    [`'{"a":1,"b":2}', '{"a":null,"c":3}'`, '{"b":2,"c":3}'],
    {
      takes: ["string", "string*"],
      gives: types.String,
      evaluate: (...texts: string[]) => printJson(texts.map(parsed).reduce(patched)),
    },
  ),
  scalar(
    "JSONAllPaths",
    "The dotted path of each value in a document's objects.",
    [`'{"a":{"b":1},"c":[2]}'`, "['a.b','c']"],
    {
      takes: ["string"],
      gives: types.Array(types.String),
      evaluate: (text: string) => pathsIn(parsed(text), []).sort(),
    },
  ),
];

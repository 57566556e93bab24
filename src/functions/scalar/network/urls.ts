/** The parts of URLs. Each is a regular expression, which is compiled into the kernel and copies nothing. */
import { fail } from "../../../common/errors.js";
import { types } from "../../../types/data-type.js";
import type { Argument, CallSite, ScalarFunction } from "../../definition.js";
import { constantText, expectAt } from "../arguments.js";
import { nullAlongWith, scalar } from "../define.js";
import { quoteRegexp } from "../strings/splitting.js";

const SCHEME = "[A-Za-z][A-Za-z0-9+.-]*";
const START = `^(?://|${SCHEME}://)?`;
const NOT_IN_HOST = " \\t<>%{}|\\\\^~\\[\\];=&@:/?#";
const NAME = `[^${NOT_IN_HOST}]*\\.[^${NOT_IN_HOST}.][^${NOT_IN_HOST}]*`;

/** All before the host. Only the RFC 3986 forms know passwords, and addresses in brackets. */
const beforeHost = (isRfc: boolean): string => `${START}(?:[^${isRfc ? "@/?#" : NOT_IN_HOST}]*@)?`;
const hostPattern = (isRfc: boolean): string =>
  isRfc ? `${beforeHost(true)}\\[?(${NAME}|[0-9a-fA-F:]*:[0-9a-fA-F:.]*\\])` : `${beforeHost(false)}(${NAME})`;

const matched = ({ compose }: CallSite, text: Argument, pattern: string): Argument =>
  compose.call("extract", text, compose.literal(`(?s)${pattern}`));

const replaced = ({ compose }: CallSite, text: Argument, pattern: string, by = ""): Argument =>
  compose.call("replaceRegexpOne", text, compose.literal(`(?s)${pattern}`), compose.literal(by));

const ADDRESS = "https://www.shop.example.co.uk:8080/a/b?x=1&y=2#top";

const part = (name: string, summary: string, result: string, expand: (site: CallSite, url: Argument) => Argument) =>
  scalar(name, summary, [`'${ADDRESS}'`, result], { takes: ["string"], expand });

const byPattern = (name: string, summary: string, result: string, pattern: string): ScalarFunction =>
  part(name, summary, result, (site, url) => matched(site, url, pattern));

/** Under these labels a country's registry gives out names, as in co.uk. */
const SUFFIX = "(?:(?:com|net|org|co|biz|gov|mil|edu|ac)\\.)?[^.]+\\.?$";

function hostFamily(suffix: "" | "RFC"): ScalarFunction[] {
  const isRfc = suffix === "RFC";
  const hostOf = (site: CallSite, url: Argument): Argument => {
    const host = matched(site, url, `${hostPattern(isRfc)}(?:[:/?#]|$)`);
    return isRfc ? site.compose.call("trimRight", host, site.compose.literal("]")) : host;
  };
  const summaryOf = (name: string, summary: string): string => (isRfc ? `As \`${name}\`, by RFC 3986.` : summary);
  const ofHost = (name: string, summary: string, result: string, pattern?: string): ScalarFunction =>
    part(name + suffix, summaryOf(name, summary), result, (site, url) =>
      pattern ? matched(site, hostOf(site, url), pattern) : hostOf(site, url),
    );
  const withoutWww = (pattern: string): string => `^(?:www\\.)?(?:.*?\\.)??(${pattern}|[^.]+$)`;
  return [
    ofHost("domain", "The host of a URL.", "www.shop.example.co.uk"),
    ofHost("domainWithoutWWW", "The host of a URL, without `www.`.", "shop.example.co.uk", "^(?:www\\.)?(.*)"),
    ofHost("topLevelDomain", "The last label of the host.", "uk", "\\.([^.\\d][^.]*)\\.?$"),
    ofHost(
      "firstSignificantSubdomain",
      "The label before the public suffix.",
      "example",
      `^(?:.*?\\.)??([^.]+)\\.${SUFFIX}`,
    ),
    ofHost(
      "cutToFirstSignificantSubdomain",
      "The host from its significant label on.",
      "example.co.uk",
      withoutWww(`[^.]+\\.${SUFFIX}`),
    ),
    ofHost(
      "cutToFirstSignificantSubdomainWithWWW",
      "The host from its significant label on, even if that is `www`.",
      "example.co.uk",
      `^(?:.*?\\.)??([^.]+\\.${SUFFIX})`,
    ),
    scalar(
      `port${suffix}`,
      summaryOf("port", "The port of a URL, or else a given one or 0."),
      [`'${ADDRESS}'`, "8080"],
      {
        takes: ["string", "integer?"],
        expand: (site, url, otherwise = site.compose.literal(0)) => {
          const { compose } = site;
          const digits = compose.call(
            "regexpExtract",
            url,
            compose.literal(`${hostPattern(isRfc)}:(\\d+)(?:[/?#]|$)`),
            compose.literal(2),
          );
          const port = compose.call(
            "coalesce",
            compose.call("toUInt16OrNull", digits),
            compose.call("toUInt16", otherwise),
          );
          return nullAlongWith(site, url, port);
        },
      },
    ),
  ];
}

/** The text up to and including each run of separators after the first, and then the whole. */
function prefixes(text: string, from: number): string[] {
  return [...text.slice(from).matchAll(/[/?#]*[^/?#]+[/?#]?/g)].map(({ 0: step, index }) =>
    text.slice(0, from + index + step.length),
  );
}

function hierarchy(url: string, withHost: boolean): string[] {
  const start = /^[a-z\d]+:\/\/[^/?#]*/.exec(url)?.[0].length;
  if (start === undefined) return url && withHost ? [url] : [];
  return withHost ? [url.slice(0, start + 1), ...prefixes(url, start)] : prefixes(url.slice(start), 0);
}

function withoutParameters(site: CallSite, url: Argument, names: Argument): Argument {
  if (names.type.kind !== "String") expectAt(site, 1, "an array of strings");
  if (names.constant === undefined) fail("ILLEGAL_COLUMN", `The names of ${site.name} must be constant`);
  return ([names.constant].flat().filter(Boolean) as string[]).map(quoteRegexp).reduce((text, name) => {
    const inside = replaced(site, text, `([?&#])${name}=[^&#]*&`, "\\1");
    return replaced(site, inside, `(?:&|([?#]))${name}=[^&#]*`, "\\1");
  }, url);
}

const PATH_START = "^[^/]*(?://[^/]*)?";

export const urlFunctions = (): ScalarFunction[] => [
  ...hostFamily(""),
  ...hostFamily("RFC"),
  byPattern("protocol", "The scheme of a URL.", "https", `^(${SCHEME}):...`),
  byPattern("netloc", "The user, host and port of a URL.", "www.shop.example.co.uk:8080", `${START}([^/?#]*)`),
  byPattern("path", "The path of a URL.", "/a/b", `${PATH_START}((?:/[^?#]*)?)`),
  byPattern("pathFull", "The path of a URL and all that follows it.", "/a/b?x=1&y=2#top", `${PATH_START}(.*)`),
  byPattern("queryString", "What stands between `?` and `#`.", "x=1&y=2", "\\?([^#]*)"),
  byPattern("fragment", "What follows `#`.", "top", "#(.*)"),
  byPattern(
    "queryStringAndFragment",
    "What follows `?`, or else the fragment with its `#`.",
    "x=1&y=2#top",
    "^[^?#]*\\??(.*)",
  ),
  byPattern("cutFragment", "A URL without its fragment.", ADDRESS.replace("#top", ""), "^[^#]*"),
  byPattern(
    "cutQueryStringAndFragment",
    "A URL up to the end of its path.",
    "https://www.shop.example.co.uk:8080/a/b",
    "^[^?#]*",
  ),
  part("cutQueryString", "A URL without its query.", ADDRESS.replace("?x=1&y=2", ""), (site, url) =>
    replaced(site, url, "\\?[^#]*"),
  ),
  part("cutWWW", "A URL without the `www.` of its host.", ADDRESS.replace("www.", ""), (site, url) =>
    replaced(site, url, `(${beforeHost(true)})www\\.`, "\\1"),
  ),
  part("extractURLParameters", "Each `name=value` of a URL.", "['x=1','y=2']", ({ compose }, url) =>
    compose.call(
      "extractAll",
      compose.call("extract", url, compose.literal("(?s)[?#].*")),
      compose.literal("[?&#]([^?&#=]*=[^&#]*)"),
    ),
  ),
  part("extractURLParameterNames", "The name of each parameter of a URL.", "['x','y']", ({ compose }, url) =>
    compose.call(
      "extractAll",
      compose.call("extract", url, compose.literal("(?s)[?#].*")),
      compose.literal("([^?&#=]+)(?:=[^&#]*|[&#])"),
    ),
  ),
  scalar("extractURLParameter", "The value of the first parameter of a name.", [`'${ADDRESS}', 'y'`, "2"], {
    takes: ["string", "string"],
    expand: (site, url) => matched(site, url, `[?&#]${quoteRegexp(constantText(site, 1) ?? "")}=([^&#]*)`),
  }),
  scalar(
    "cutURLParameter",
    "A URL without the parameter of a name, or of several.",
    [`'${ADDRESS}', 'x'`, ADDRESS.replace("x=1&", "")],
    {
      takes: ["string", "any"],
      expand: withoutParameters,
    },
  ),
  scalar(
    "URLHierarchy",
    "A URL cut off after its host and after each later part.",
    ["'http://a.b/c/d'", "['http://a.b/','http://a.b/c/','http://a.b/c/d']"],
    {
      takes: ["string"],
      gives: types.Array(types.String),
      evaluate: (url: string) => hierarchy(url, true),
    },
  ),
  scalar(
    "URLPathHierarchy",
    "As `URLHierarchy`, without the scheme and host.",
    ["'http://a.b/c/d'", "['/c/','/c/d']"],
    {
      takes: ["string"],
      gives: types.Array(types.String),
      evaluate: (url: string) => hierarchy(url, false),
    },
  ),
];

/** Objects in S3, or in a store that speaks its protocol. */
import { unescape as percentDecode } from "node:querystring";
import { text } from "node:stream/consumers";
import aws4 from "aws4";
import { fail } from "../common/errors.js";
import { expandBraces, namePattern } from "../formats/input/glob.js";
import { type Signer, WebFile } from "./web-file.js";

export type Credentials = Readonly<{ accessKeyId: string; secretAccessKey: string; sessionToken?: string }>;

const ADDRESS = /^(s3|https?):\/\/([^/@?#]+)\/(.+)$/is;
const BUCKET_IN_HOST = /.\.s3[.-]/;
const REGION_IN_HOST = /\bs3[.-](?:dualstack\.)?([a-z]{2}(?:-[a-z]+)+-\d+)\./;
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

const encodeKey = (key: string): string => key.split("/").map(encodeURIComponent).join("/");

/** `bucket` is its address, with a slash at the end. */
function locate(address: string): Readonly<{ bucket: string; key: string }> {
  const [, scheme, host, path] = ADDRESS.exec(address) ?? [];
  if (scheme?.toLowerCase() === "s3") return { bucket: `https://${host}.s3.amazonaws.com/`, key: path };
  const start = host === undefined ? -1 : BUCKET_IN_HOST.test(host) ? 0 : path.indexOf("/") + 1 || -1;
  if (start < 0)
    fail(
      "BAD_ARGUMENTS",
      "s3 takes s3://bucket/key, https://bucket.s3.region.amazonaws.com/key or https://host/bucket/key",
    );
  return { bucket: `${scheme}://${host}/${path.slice(0, start)}`, key: percentDecode(path.slice(start)) };
}

const signerFor =
  (credentials: Credentials): Signer =>
  ({ host, pathname, search }) => {
    const region = REGION_IN_HOST.exec(host)?.[1] ?? "us-east-1";
    const { headers } = aws4.sign({ service: "s3", region, host, path: pathname + search }, credentials);
    return headers as Record<string, string>;
  };

const textsIn = (xml: string, element: string): string[] =>
  Array.from(xml.matchAll(new RegExp(`<${element}>([^<]*)</${element}>`, "g")), ([, escaped]) =>
    escaped.replace(/&(#?\w+);/g, (whole, name) =>
      name[0] === "#" ? String.fromCodePoint(Number(`0${name.slice(1)}`)) : (ENTITIES[name] ?? whole),
    ),
  );

async function listKeys(prefix: string, open: (query: string) => WebFile): Promise<string[]> {
  const keys: string[] = [];
  for (let next: string | undefined = ""; next !== undefined; ) {
    const from: string = next && `&continuation-token=${encodeURIComponent(next)}`;
    const page = await text(open(`?list-type=2&prefix=${encodeURIComponent(prefix)}${from}`).stream());
    keys.push(...textsIn(page, "Key"));
    next = textsIn(page, "NextContinuationToken")[0] || undefined;
  }
  return keys;
}

/** `**` stands for any number of folders, and the other wildcards stay within one name. */
function matches(names: readonly string[], [segment, ...rest]: readonly (RegExp | "**")[]): boolean {
  if (segment === undefined || names.length === 0) return segment === undefined && names.length === 0;
  if (segment !== "**") return segment.test(names[0]) && matches(names.slice(1), rest);
  return rest.length === 0 || names.some((_, i) => matches(names.slice(i), rest));
}

/** The objects that an address names. Its key may hold `*`, `?`, `**` and braces. */
export async function findObjects(
  address: string,
  credentials: Credentials | undefined,
  signal: AbortSignal,
): Promise<WebFile[]> {
  const { bucket, key } = locate(address);
  const open = (rest: string): WebFile => new WebFile(bucket + rest, signal, credentials && signerFor(credentials));
  const keys = new Set<string>();
  for (const pattern of expandBraces(key.replace(/(\*\*\/)+/g, "**/"))) {
    const wildcard = pattern.search(/[*?]/);
    if (wildcard < 0) keys.add(pattern);
    const segments = pattern.split("/").map((segment) => (segment === "**" ? segment : namePattern(segment)));
    for (const found of wildcard < 0 ? [] : await listKeys(pattern.slice(0, wildcard), open))
      if (!found.endsWith("/") && matches(found.split("/"), segments)) keys.add(found);
  }
  if (keys.size === 0) fail("FILE_DOESNT_EXIST", `No object matches ${bucket}${key}`);
  return [...keys].map((found) => open(encodeKey(found)));
}

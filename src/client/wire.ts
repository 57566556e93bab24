/**
 * What passes between `open("http://...")` and a server: frames in the bodies of `POST /call`. ClickHouse's formats
 * cannot carry all that a call has, such as an error's span, progress among the rows, or a parameter with no type.
 *
 * | frame | from   | holds                                                       |
 * | ----- | ------ | ----------------------------------------------------------- |
 * | C     | client | the `Call`                                                  |
 * | D     | client | rows to insert or, with `hasInput`, bytes                   |
 * | T     | server | the columns of the next statement                           |
 * | R, B  | server | its rows, or its formatted bytes                            |
 * | P, S  | server | its progress, and its figures once it has ended             |
 * | E     | server | an error                                                    |
 * | Z     | server | always last: whether the session now holds anything to keep |
 */
import { fail } from "../common/errors.js";
import { frameOf } from "../common/frames.js";
import type { CallOptions, SettingValues } from "../engine/api.js";
import type { Terminal } from "../formats/output/writer.js";

export const CALL_PATH = "/call";
export const LONGEST_FRAME = 64 * 2 ** 20;
/** A session that holds something lasts this long after its last call. Its client calls more often to keep it. */
export const SESSION_SECONDS = 120;

export type Call = Readonly<{
  method: "exec" | "query" | "stream" | "text" | "insert" | "prepare" | "close";
  /** For "insert", the table. */
  sql: string;
  params?: unknown;
  options: Omit<CallOptions, "signal" | "onProgress">;
  format?: string;
  terminal?: Terminal;
  wantsProgress: boolean;
  hasInput: boolean;
  session: string;
  /** As the last Z said. If the server has lost such a session, the call fails. */
  hasState: boolean;
  /** A new session starts with the SET, USE and roles of this one. */
  forkOf?: string;
  /** What the connection was opened with. */
  opening: Readonly<{ settings?: SettingValues; database?: string; readOnly?: boolean }>;
}>;

export const jsonFrame = (type: string, value: unknown): Buffer => frameOf(type, Buffer.from(JSON.stringify(value)));

const encodePairs = (pairs: Iterable<readonly [unknown, unknown]>): unknown[] =>
  Array.from(pairs, ([key, item]) => [encodeValue(key), encodeValue(item)]);

/** A value that JSON holds exactly is itself. Any other is an array of a tag and what it holds. */
export function encodeValue(value: unknown): unknown {
  switch (typeof value) {
    case "string":
    case "boolean":
      return value;
    case "number":
      return Object.is(value, -0) ? ["number", "-0"] : Number.isFinite(value) ? value : ["number", String(value)];
    case "bigint":
      return ["bigint", String(value)];
    case "undefined":
      return ["undefined"];
    case "object":
      return value === null ? null : encodeObject(value);
    default:
      return fail("BAD_ARGUMENTS", `A ${typeof value} is not a value of any SQL type`);
  }
}

function encodeObject(value: object): unknown {
  if (value instanceof Uint8Array) return ["bytes", Buffer.from(value).toString("base64")];
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return ["array", Array.from(value as unknown[], encodeValue)];
  if (value instanceof Date) return ["date", String(value.getTime())];
  if (value instanceof Map) return ["map", encodePairs(value)];
  if (Symbol.iterator in value) fail("BAD_ARGUMENTS", `A ${value.constructor.name} is not a value of any SQL type`);
  return ["object", Object.keys(value), Object.values(value).map(encodeValue)];
}

export function decodeValue(encoded: unknown): unknown {
  if (!Array.isArray(encoded)) return encoded;
  const [tag, content, values] = encoded;
  switch (tag) {
    case "number":
      return Number(content);
    case "bigint":
      return BigInt(content);
    case "bytes":
      return Buffer.from(content, "base64");
    case "array":
      return content.map(decodeValue);
    case "date":
      return new Date(Number(content));
    case "map":
      return new Map(content.map((pair: unknown[]) => pair.map(decodeValue)));
    case "object":
      return Object.fromEntries(content.map((key: string, i: number) => [key, decodeValue(values[i])]));
    default:
      return undefined;
  }
}

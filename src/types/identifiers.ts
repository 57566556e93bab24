/** The text of UUIDs and IP addresses, which are held as unsigned integers. */

const UUID = /^[\da-f]{8}(-?)[\da-f]{4}\1[\da-f]{4}\1[\da-f]{4}\1[\da-f]{12}$/i;
const IPV4 = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})$/;
const GROUPS = /^(?:[\da-f]{1,4}(?::[\da-f]{1,4}){0,7})?$/i;

/** What stands above an IPv4 address inside an IPv6 one. */
export const IPV4_MAPPED = 0xffffn << 32n;

const hexDigits = (value: bigint): string => value.toString(16).padStart(32, "0");

/** The 16 bytes of a UUID or an IPv6 address. */
export const bytesOfWide = (value: bigint): Buffer => Buffer.from(hexDigits(value), "hex");
export const wideOfBytes = (bytes: Buffer): bigint => BigInt(`0x${bytes.toString("hex")}`);

export function parseUuid(text: string): bigint | undefined {
  const digits = text.replace(/^\{(.*)\}$/, "$1");
  return UUID.test(digits) ? BigInt(`0x${digits.replaceAll("-", "")}`) : undefined;
}

export const formatUuid = (value: bigint): string =>
  hexDigits(value).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

export function parseIPv4(text: string): number | undefined {
  const parts = IPV4.exec(text)?.slice(1).map(Number);
  return parts?.every((part) => part < 256) ? parts.reduce((value, part) => value * 256 + part) : undefined;
}

export const formatIPv4 = (value: number): string =>
  `${value >>> 24}.${(value >>> 16) & 255}.${(value >>> 8) & 255}.${value & 255}`;

/** An IPv4 address is taken too, and mapped. */
export function parseIPv6(text: string): bigint | undefined {
  const short = parseIPv4(text);
  if (short !== undefined) return IPV4_MAPPED | BigInt(short);
  const asGroups = (ending: string): string =>
    parseIPv4(ending)?.toString(16).padStart(8, "0").replace(/.{4}/, "$&:") ?? ending;
  const halves = text.replace(/(?<=:)[\d.]+$/, asGroups).split("::");
  if (halves.length > 2 || !halves.every((half) => GROUPS.test(half))) return undefined;
  const [head, tail = ""] = halves.map((half) => half.replace(/(\w+):?/g, (_, group) => group.padStart(4, "0")));
  const isWhole = halves.length === 1 ? head.length === 32 : head.length + tail.length < 32;
  return isWhole ? BigInt(`0x${head.padEnd(32 - tail.length, "0")}${tail}`) : undefined;
}

/** As RFC 5952 recommends: the first of the longest runs of zero groups becomes `::`. */
export function formatIPv6(value: bigint): string {
  const low = Number(value & 0xffffffffn);
  if (value - BigInt(low) === IPV4_MAPPED) return `::ffff:${formatIPv4(low)}`;
  if (value === BigInt(low) && low > 0xffff) return `::${formatIPv4(low)}`;
  const text = hexDigits(value).replace(/.{4}/g, (group) => `:${group.replace(/^0{1,3}/, "")}`);
  const longest = text.match(/(?::0){2,}/g)?.reduce((a, b) => (b.length > a.length ? b : a));
  if (!longest) return text.slice(1);
  const [head, tail] = [text.slice(1, text.indexOf(longest)), text.slice(text.indexOf(longest) + longest.length + 1)];
  return `${text.startsWith(longest) ? "" : head}::${tail}`;
}

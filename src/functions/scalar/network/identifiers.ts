/** IP and MAC addresses, UUIDs and ULIDs. */

import { arena } from "../../../columns/arena.js";
import { fail } from "../../../common/errors.js";
import type { HostHandler, KernelBuilder } from "../../../kernels/builder.js";
import { Integer } from "../../../kernels/integer.js";
import { hostValue } from "../../../kernels/lookup-table.js";
import type { I64 } from "../../../kernels/numbers.js";
import { rangeOf } from "../../../types/common-type.js";
import { type DataType, fixedBytesOf, isAddress, types } from "../../../types/data-type.js";
import {
  bytesOfWide,
  formatUuid,
  IPV4_MAPPED,
  parseIPv4,
  parseIPv6,
  parseUuid,
  wideOfBytes,
} from "../../../types/identifiers.js";
import type { Argument, CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantInteger, constantText, isInteger, isText, truthType, wrongArgument } from "../arguments.js";
import { reinterpreted } from "../bytes/raw.js";
import { randomBits } from "../context.js";
import { scalar } from "../define.js";
import { relabeled } from "../tuples.js";

const BYTES = types.FixedString(16);

/** An address may also be given as its number, or as its 16 bytes. */
function asIPv4(site: CallSite, value: Argument): Argument {
  if (value.type.kind !== "IPv4" && !isInteger(value.type)) wrongArgument(site, 0, "an IPv4 address or its number");
  return site.compose.call("toIPv4", value);
}

function asIPv6(site: CallSite, value: Argument): Argument {
  if (value.type.kind !== "IPv6" && fixedBytesOf(value.type) !== 16)
    wrongArgument(site, 0, "an IPv6 address or its 16 bytes");
  return reinterpreted(site, value, types.IPv6);
}

const numberOf = (site: CallSite, address: Argument): Argument =>
  relabeled(site, address, address.type.kind === "IPv4" ? types.UInt32 : types.UInt128);

/** The address with its last `bits` all clear, or all set. */
function withLastBits(site: CallSite, address: Argument, bits: Argument, areSet: boolean): Argument {
  const { compose } = site;
  const size = address.type.kind === "IPv4" ? 32 : 128;
  const ones = compose.constant(
    size === 32 ? types.UInt32 : types.UInt128,
    size === 32 ? 2 ** 32 - 1 : 2n ** 128n - 1n,
  );
  const kept = compose.call(
    "toUInt8",
    compose.call("greatest", compose.call("minus", compose.literal(size), bits), compose.literal(0)),
  );
  const mask = compose.call("bitShiftRight", ones, kept);
  const changed = areSet
    ? compose.call("bitOr", numberOf(site, address), mask)
    : compose.call("bitAnd", numberOf(site, address), compose.call("bitNot", mask));
  return relabeled(site, changed, { ...address.type, nullable: false });
}

function cidrRange(site: CallSite, address: Argument, prefix: Argument): Argument {
  const free = site.compose.call("minus", site.compose.literal(address.type.kind === "IPv4" ? 32 : 128), prefix);
  const bits = site.compose.call("greatest", free, site.compose.literal(0));
  return site.compose.call("tuple", withLastBits(site, address, bits, false), withLastBits(site, address, bits, true));
}

function cutAddress(site: CallSite, value: Argument, ofV6: Argument, ofV4: Argument): Argument {
  const { compose } = site;
  const address = asIPv6(site, value);
  const head = compose.call("bitShiftRight", numberOf(site, address), compose.literal(32));
  const bytes = compose.call("if", compose.call("equals", head, compose.literal(0xffff)), ofV4, ofV6);
  return compose.call(
    "toString",
    withLastBits(site, address, compose.call("multiply", bytes, compose.literal(8)), false),
  );
}

function readAddress(text: string): { bits: number; value: bigint } {
  const bits = text.includes(":") ? 128 : 32;
  const value =
    (bits === 32 ? parseIPv4(text) : parseIPv6(text)) ??
    fail("CANNOT_PARSE_TEXT", `'${text.slice(0, 100)}' is no IP address`);
  return { bits, value: BigInt(value) };
}

function isInRange(text: string, range: string): number {
  const [, start, length] =
    /^(.*)\/(\d{1,3})$/.exec(range) ??
    fail("CANNOT_PARSE_TEXT", `'${range.slice(0, 100)}' is no range such as 10.0.0.0/8`);
  const [address, network] = [readAddress(text), readAddress(start)];
  if (Number(length) > network.bits) fail("CANNOT_PARSE_TEXT", `The prefix of '${range}' is longer than its address`);
  return Number(
    address.bits === network.bits && (address.value ^ network.value) >> BigInt(network.bits - Number(length)) === 0n,
  );
}

function fromTextFamily(version: 4 | 6, alias: string, sample: readonly [string, string]): ScalarFunction[] {
  const summary = `An IPv${version} address in text as ${version === 4 ? "its number" : "its 16 bytes"}`;
  return [
    ["", "", ""],
    ["OrDefault", "OrZero", ", or zero"],
    ["OrNull", "OrNull", ", or NULL"],
  ].map(([suffix, cast, otherwise]) =>
    scalar(`IPv${version}StringToNum${suffix || ` ${alias}`}`, `${summary}${otherwise}.`, sample, {
      takes: ["string"],
      expand: (site, text) =>
        reinterpreted(
          site,
          site.compose.call(`toIPv${version}${cast}`, site.compose.call("toString", text)),
          version === 4 ? types.UInt32 : BYTES,
        ),
    }),
  );
}

function readMac(text: string, bytes: number): bigint {
  const parts = text.split(":").slice(0, bytes === 6 ? undefined : bytes);
  return parts.length === bytes && parts.every((part) => /^[\da-f]{2}$/i.test(part))
    ? BigInt(`0x${parts.join("")}`)
    : 0n;
}

/** Variant 2 is Microsoft's, in which the first three groups have their lowest byte first. */
function inVariant(site: CallSite): (bytes: Buffer) => Buffer {
  if (constantInteger(site, 1, 1, 2) !== 2) return (bytes) => bytes;
  return (bytes) => Buffer.from([3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15].map((i) => bytes[i]));
}

function bindUuidBytes(site: CallSite): ScalarBinding {
  const order = inVariant(site);
  const { type } = site.args[0];
  if (type.kind !== "UUID" && !isText(type)) wrongArgument(site, 0, "a UUID");
  const evaluate = (given: Buffer | bigint): Buffer =>
    order(bytesOfWide(typeof given === "bigint" ? given : (parseUuid(given.toString()) ?? 0n)));
  return { type: BYTES, onBytes: true, evaluate };
}

function bindUuidText(site: CallSite): ScalarBinding {
  const order = inVariant(site);
  if (fixedBytesOf(site.args[0].type) !== 16) wrongArgument(site, 0, "a FixedString(16)");
  return {
    type: types.String,
    onBytes: true,
    evaluate: (bytes: Buffer) => Buffer.from(formatUuid(wideOfBytes(order(bytes)))),
  };
}

const generatingUuid = (names: string, what: string, version: 4 | 7): ScalarFunction =>
  scalar(
    names,
    `A UUID of ${what}, not fit for secrets. An argument is ignored.`,
    ["substring(toString(@()), 15, 1)", `${version}`],
    {
      takes: ["any?"],
      traits: { deterministic: false, nulls: "custom" },
      gives: types.UUID,
      emit: (scope) => {
        const [low, random] = [
          randomBits(scope)
            .shrU(2)
            .or(2n << 62n),
          randomBits(scope),
        ];
        const high = version === 4 ? random : clockMilliseconds(scope.fn).shl(16).or(random.and(0xfff));
        return Integer.of([low, high.and(~0xf000n).or(version << 12)], rangeOf(types.UUID));
      },
    },
  );

const readClock: HostHandler = (address) => {
  arena.f64[address >>> 3] = Date.now();
  return undefined;
};

function clockMilliseconds(fn: KernelBuilder): I64 {
  fn.callHost(readClock, fn.i32(hostValue()));
  return fn.i32(hostValue()).load("f64").toI64();
}

const CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

function ulidMilliseconds(text: string): bigint {
  const digits = [...text.toUpperCase()].map((digit) => CROCKFORD.indexOf(digit));
  if (digits.length !== 26 || digits.includes(-1) || digits[0] > 7)
    fail("BAD_ARGUMENTS", `'${text.slice(0, 100)}' is no ULID`);
  return BigInt(digits.slice(0, 10).reduce((whole, digit) => 32 * whole + digit));
}

const millisecondsIn = (site: CallSite): DataType => types.DateTime64(3, constantText(site, 1));
const UUID = "00112233-4455-6677-8899-aabbccddeeff";

export const identifierFunctions = (): ScalarFunction[] => [
  ...fromTextFamily(4, "inet_aton", ["'0.0.1.2'", "258"]),
  ...fromTextFamily(6, "inet6_aton", ["hex(@('ff::1'))", "00FF0000000000000000000000000001"]),
  scalar("IPv4NumToString inet_ntoa", "The number of an IPv4 address as text.", ["258", "0.0.1.2"], {
    takes: ["any"],
    expand: (site, value) => site.compose.call("toString", asIPv4(site, value)),
  }),
  scalar("IPv4NumToStringClassC", "As `IPv4NumToString`, with `xxx` for the last byte.", ["258", "0.0.1.xxx"], {
    takes: ["any"],
    expand: ({ compose }, value) =>
      compose.call(
        "replaceRegexpOne",
        compose.call("IPv4NumToString", value),
        compose.literal("\\d+$"),
        compose.literal("xxx"),
      ),
  }),
  scalar(
    "IPv6NumToString inet6_ntoa",
    "The 16 bytes of an IPv6 address as text.",
    ["IPv6StringToNum('FF:0::1')", "ff::1"],
    {
      takes: ["any"],
      expand: (site, value) => site.compose.call("toString", asIPv6(site, value)),
    },
  ),
  scalar(
    "IPv4ToIPv6",
    "The 16 bytes of the IPv6 address that stands for an IPv4 one.",
    ["IPv6NumToString(@(258))", "::ffff:0.0.1.2"],
    {
      takes: ["any"],
      expand: (site, value) => {
        const number = site.compose.call(
          "bitOr",
          numberOf(site, asIPv4(site, value)),
          site.compose.constant(types.UInt128, IPV4_MAPPED),
        );
        return reinterpreted(site, relabeled(site, number, types.IPv6), BYTES);
      },
    },
  ),
  scalar(
    "IPv4CIDRToRange",
    "The first and last address of a network.",
    ["toIPv4('10.1.2.3'), 16", "('10.1.0.0','10.1.255.255')"],
    {
      takes: ["any", "integer"],
      expand: (site, value, prefix) => cidrRange(site, asIPv4(site, value), prefix),
    },
  ),
  scalar(
    "IPv6CIDRToRange",
    "The first and last address of a network.",
    ["toIPv6('1::1234'), 120", "('1::1200','1::12ff')"],
    {
      takes: ["any", "integer"],
      expand: (site, value, prefix) => cidrRange(site, asIPv6(site, value), prefix),
    },
  ),
  scalar(
    "cutIPv6",
    "An address as text, less `n` last bytes, or `m` if it stands for an IPv4 one.",
    ["toIPv6('1::1234'), 1, 0", "1::1200"],
    {
      takes: ["any", "integer", "integer"],
      expand: cutAddress,
    },
  ),
  ...([4, 6] as const).map((version) =>
    scalar(`isIPv${version}String`, `Whether a text is an IPv${version} address.`, ["'10.0.0.1'", `${version === 4}`], {
      takes: ["string"],
      gives: truthType,
      evaluate: (text: string) =>
        Number(text.includes(":") === (version === 6) && (version === 4 ? parseIPv4 : parseIPv6)(text) !== undefined),
    }),
  ),
  scalar("isIPAddressInRange", "Whether an address lies in a network.", ["'10.1.2.3', '10.0.0.0/8'", "true"], {
    takes: ["any", "string"],
    bind: (site) => {
      if (!isAddress(site.args[0].type) && !isText(site.args[0].type)) wrongArgument(site, 0, "an address");
      return { type: truthType(site), argumentTypes: [types.String], canFail: true, evaluate: isInRange };
    },
  }),
  scalar("MACNumToString", "The number of a MAC address as text.", ["258", "00:00:00:00:01:02"], {
    takes: ["uint64"],
    gives: types.String,
    evaluate: (number: bigint) =>
      number.toString(16).toUpperCase().padStart(12, "0").slice(-12).replace(/..\B/g, "$&:"),
  }),
  scalar("MACStringToNum", "A MAC address as its number, or 0.", ["'00:00:00:00:01:02'", "258"], {
    takes: ["string"],
    gives: types.UInt64,
    evaluate: (text: string) => readMac(text, 6),
  }),
  scalar("MACStringToOUI", "The number of the maker in a MAC address, or 0.", ["'00:01:02:aa:bb:cc'", "258"], {
    takes: ["string"],
    gives: types.UInt64,
    evaluate: (text: string) => readMac(text, 3),
  }),
  generatingUuid("generateUUIDv4 gen_random_uuid uuid uuidv4", "random bits", 4),
  generatingUuid("generateUUIDv7 uuidv7", "the time and random bits", 7),
  scalar(
    "UUIDStringToNum UUIDToNum",
    "The 16 bytes of a UUID, or with 2 in Microsoft's order.",
    [`left(hex(@('${UUID}', 2)), 8)`, "33221100"],
    {
      takes: ["any", "integer?"],
      bind: bindUuidBytes,
    },
  ),
  scalar("UUIDNumToString", "The opposite of `UUIDStringToNum`.", [`UUIDStringToNum('${UUID}')`, UUID], {
    takes: ["string", "integer?"],
    bind: bindUuidText,
  }),
  scalar(
    "UUIDv7ToDateTime",
    "The time in a UUID of version 7.",
    ["toUUID('00000000-03e8-7000-8000-000000000000')", "1970-01-01 00:00:01.000"],
    {
      takes: ["any", "string?"],
      gives: millisecondsIn,
      argumentTypes: [types.UUID],
      evaluate: (uuid: bigint) => (((uuid >> 76n) & 15n) === 7n ? uuid >> 80n : 0n),
    },
  ),
  scalar("ULIDStringToDateTime", "The time in a ULID.", ["'00000000Z80000000000000000'", "1970-01-01 00:00:01.000"], {
    takes: ["string", "string?"],
    gives: millisecondsIn,
    evaluate: ulidMilliseconds,
  }),
];

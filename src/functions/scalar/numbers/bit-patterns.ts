/** Testing, turning, listing and interleaving the bits of integers of up to 64 bits. */
import { Integer } from "../../../kernels/integer.js";
import { ListWriter } from "../../../kernels/lists.js";
import type { I32, I64 } from "../../../kernels/numbers.js";
import type { SqlValue } from "../../../kernels/sql-value.js";
import { bare, type DataType, types } from "../../../types/data-type.js";
import { rangeOfBits } from "../../../types/layout.js";
import type { Argument, CallSite, EmitScope, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantInteger, isInteger, truthType, wrongArgument, wrongArguments } from "../arguments.js";
import { bitSlice } from "../bytes/bit-strings.js";
import { type Sample, scalar } from "../define.js";
import { widestType } from "./bits.js";
import { between, bitsOf, wrapInto } from "./numeric.js";

const WORD = rangeOfBits(64, false);
const unsignedBits = ({ type, integer }: SqlValue): I64[] =>
  integer.wrap(bitsOf(type), false).extend(Math.ceil(bitsOf(type) / 64));

function bindRotation(site: CallSite, sign: 1 | -1): ScalarBinding {
  const type = widestType(site);
  const size = bitsOf(type);
  if (size > 64) wrongArgument(site, 0, "an integer of up to 64 bits");
  const emit = (_: EmitScope, [value, count]: readonly SqlValue[]): Integer => {
    const [word, by] = [
      value.integer.wrap(size, false).toI64(),
      count.integer
        .toI64()
        .mul(sign)
        .and(size - 1),
    ];
    return wrapInto(Integer.of(word.shl(by).or(word.shrU(by.neg().and(size - 1))), WORD), type);
  };
  return { type, emit };
}

const testing = (names: string, summary: string, sample: Sample, join: "and" | "or"): ScalarFunction =>
  scalar(names, summary, sample, {
    takes: ["integer", "integer", "integer*"],
    gives: truthType,
    canFail: true,
    emit: (scope, [value, ...positions]) => {
      const [size, words] = [bitsOf(value.type), unsignedBits(value)];
      const isSet = ({ integer }: SqlValue): I32 => {
        scope.failIf(
          integer.isWithin(between(0, size - 1)).not(),
          "PARAMETER_OUT_OF_BOUND",
          `The position of a bit must be from 0 to ${size - 1}`,
        );
        return integer
          .lt(64)
          .select(words[0], words[words.length - 1])
          .shrU(integer.toI64())
          .toI32()
          .and(1);
      };
      return Integer.ofFlag(positions.map(isSet).reduce((a, b) => a[join](b)));
    },
  });

/** `item` is given each bit that is set, from the lowest, and its position. */
function bindListing(element: DataType, item: (bit: Integer, position: I64) => Integer): ScalarBinding {
  const emit = (scope: EmitScope, [value]: readonly SqlValue[]): SqlValue => {
    const { fn } = scope;
    const list = new ListWriter(scope, element, fn.i32(bitsOf(value.type)));
    unsignedBits(value).forEach((word, i) => {
      const rest = fn.variable(word);
      fn.while(
        () => rest.get().ne(0),
        () => {
          const lowest = rest.get().and(rest.get().neg());
          list.push(item(Integer.of(lowest, WORD).mul(2n ** BigInt(64 * i)), lowest.trailingZeros().add(64 * i)));
          rest.set(rest.get().xor(lowest));
        },
      );
    });
    return list.finish();
  };
  return { type: types.Array(element), emit };
}

const MOST_DIMENSIONS = 8;

/** How many bits apart the bits of each coordinate are spread before they are interleaved. */
function ratiosOf(site: CallSite): number[] | undefined {
  const { type, constant } = site.args[0];
  if (type.kind !== "Tuple") return undefined;
  const ratios = ((constant ?? []) as (number | bigint)[]).map(Number);
  const areValid = type.elements.every(isInteger) && ratios.every((ratio) => ratio >= 1 && ratio <= MOST_DIMENSIONS);
  return areValid && ratios.length > 0 && ratios.length <= MOST_DIMENSIONS
    ? ratios
    : wrongArgument(site, 0, "a constant tuple of 1 to 8 numbers from 1 to 8");
}

/** Calls `move` with each bit's position in a coordinate and in the code. */
function interleaving(ratios: readonly number[], axis: number, move: (own: number, inCode: number) => I64): I64 {
  const count = Math.ceil(Math.floor(64 / ratios.length) / ratios[axis]);
  return Array.from({ length: count }, (_, bit) => move(bit, bit * ratios[axis] * ratios.length + axis)).reduce(
    (a, b) => a.or(b),
  );
}

function mortonCode(site: CallSite, ...args: Argument[]): Argument {
  const given = ratiosOf(site);
  const coordinates = given ? args.slice(1) : args;
  const ratios = given ?? coordinates.map(() => 1);
  if (
    coordinates.length !== ratios.length ||
    ratios.length > MOST_DIMENSIONS ||
    !coordinates.every(({ type }) => isInteger(type))
  ) {
    wrongArguments(site, "give up to 8 integers, perhaps after a tuple with a ratio for each");
  }
  const spread = ({ integer }: SqlValue, axis: number): I64 =>
    interleaving(ratios, axis, (own, inCode) => integer.toI64().shrU(own).and(1).shl(inCode));
  return site.compose.apply(`mortonEncode.${ratios}`, coordinates, {
    type: types.UInt64,
    emit: (_, values) =>
      Integer.of(
        values.map(spread).reduce((a, b) => a.or(b)),
        WORD,
      ),
  });
}

function mortonCoordinates(site: CallSite, _: Argument, code: Argument): Argument {
  const ratios = ratiosOf(site) ?? new Array<number>(constantInteger(site, 0, 1, MOST_DIMENSIONS) ?? 1).fill(1);
  const coordinate = (axis: number): Argument =>
    site.compose.apply(`mortonDecode.${ratios}.${axis}`, [code], {
      type: types.UInt64,
      emit: (_scope, [{ integer }]) =>
        Integer.of(
          interleaving(ratios, axis, (own, inCode) => integer.toI64().shrU(inCode).and(1).shl(own)),
          WORD,
        ),
    });
  return site.compose.call("tuple", ...[...ratios.keys()].map(coordinate));
}

export const bitPatternFunctions = (): ScalarFunction[] => [
  ...(
    [
      ["Left", 1, "3"],
      ["Right", -1, "192"],
    ] as const
  ).map(([side, sign, result]) =>
    scalar(
      `bitRotate${side}`,
      `The bits of the type, turned \`n\` places to the ${side.toLowerCase()}.`,
      ["129, 1", result],
      {
        takes: ["integer", "integer"],
        bind: (site) => bindRotation(site, sign),
      },
    ),
  ),
  testing("bitTestAll bitTest", "Whether the bits at all the positions, from 0, are set.", ["5, 0, 1", "false"], "and"),
  testing("bitTestAny", "Whether the bit at any of the positions is set.", ["5, 0, 1", "true"], "or"),
  bitSlice(),
  scalar("bitHammingDistance", "In how many bits two integers or strings differ.", ["5, 6", "2"], {
    takes: ["any", "any"],
    expand: ({ compose }, a, b) => compose.call("bitCount", compose.call("bitXor", a, b)),
  }),
  scalar("bitPositionsToArray", "The positions of the bits that are set.", ["10", "[1,3]"], {
    takes: ["integer"],
    bind: () => bindListing(types.UInt64, (_, position) => Integer.of(position, between(0, 127))),
  }),
  scalar("bitmaskToArray", "The powers of two that add up to a number.", ["10", "[2,8]"], {
    takes: ["integer"],
    bind: ({ args: [{ type }] }) => bindListing(bare(type), (bit) => bit),
  }),
  scalar("bitmaskToList", "`bitmaskToArray` as text with commas.", ["10", "2,8"], {
    takes: ["integer"],
    expand: ({ compose }, mask) =>
      compose.call("arrayStringConcat", compose.call("bitmaskToArray", mask), compose.literal(",")),
  }),
  scalar(
    "mortonEncode",
    "Interleaves the bits of integers, perhaps after a tuple of how far to spread each.",
    ["1, 2", "9"],
    {
      takes: ["any", "any*"],
      expand: mortonCode,
    },
  ),
  scalar("mortonDecode", "The `n` integers of a Morton code, or those for a tuple of spreads.", ["2, 9", "(1,2)"], {
    takes: ["any", "integer"],
    expand: mortonCoordinates,
  }),
];

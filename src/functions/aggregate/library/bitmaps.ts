/** A bitmap is the state of `groupBitmap`: a set of integers. */
import type { Region } from "../../../columns/region.js";
import type { Vector } from "../../../columns/vector.js";
import { decodeRecords, decodeRuns } from "../../../kernels/record-coding.js";
import { type Divided, listVector, regroup } from "../../../kernels/runs.js";
import { bare, type DataType, types } from "../../../types/data-type.js";
import type { Value } from "../../../types/value.js";
import { expectArgument, isInteger, refuseArgument } from "../arguments.js";
import { collecting, eachGroup } from "../collecting.js";
import { ofDistinctRows } from "../combinators.js";
import { type AggregateFunction, aggregate } from "../definition.js";

/** The type of a bitmap's members, or undefined for any other type. */
export function memberType(type: DataType): DataType | undefined {
  return type.kind === "AggregateFunction" && type.name === "groupBitmap" ? bare(type.argumentTypes[0]) : undefined;
}

/** Each bitmap's members, in order. */
function membersOf(member: DataType, bitmaps: Vector, rows: number, region: Region): Divided {
  const [, records] = decodeRecords([types.UInt64, types.String], bitmaps, rows, region);
  return regroup(decodeRuns([member], records, rows, region), 1, region).firsts;
}

export function bitmapsAsArrays(member: DataType, bitmaps: Vector, rows: number, region: Region): Vector {
  const { records, runs } = membersOf(member, bitmaps, rows, region);
  return listVector(types.Array(member), runs, records.columns[0]);
}

/** The number of the integers for which `keeps` holds, given how many of how many bitmaps have them. */
function combined(keeps: (holders: number, bitmaps: number) => boolean): AggregateFunction["bind"] {
  return (site) => {
    const member = memberType(site.args[0].type) ?? refuseArgument(site, 0, "a bitmap");
    return collecting(site, {
      recordTypes: [types.Array(member)],
      record: ([bitmaps], rows, region) => ({ columns: [bitmapsAsArrays(member, bitmaps, rows, region)] }),
      ...eachGroup(types.UInt64, (group) => {
        const holders = new Map<Value, number>();
        for (const value of group.values<Value[]>(0).flat()) holders.set(value, (holders.get(value) ?? 0) + 1);
        return BigInt([...holders.values()].filter((count) => keeps(count, group.size)).length);
      }),
    });
  };
}

const THREE = "@(bitmapBuild([number, number + 1, 20])) FROM numbers(3)";

export const bitmapFunctions = (): AggregateFunction[] => [
  aggregate(
    "groupBitmap",
    "The number of distinct integers. Its state is a bitmap, which the `bitmap` functions take.",
    ["@(number % 4)", "4"],
    {
      arity: 1,
      bind(site) {
        expectArgument(site, 0, "an integer", isInteger);
        return ofDistinctRows(site, site.bind("count"));
      },
    },
  ),
  aggregate("groupBitmapAnd", "The number of integers that all the bitmaps have.", [THREE, "1"], {
    arity: 1,
    bind: combined((holders, all) => holders === all),
  }),
  aggregate("groupBitmapOr", "The number of integers that any of the bitmaps has.", [THREE, "5"], {
    arity: 1,
    bind: combined(() => true),
  }),
  aggregate("groupBitmapXor", "The number of integers that an odd number of the bitmaps have.", [THREE, "3"], {
    arity: 1,
    bind: combined((holders) => holders % 2 === 1),
  }),
];

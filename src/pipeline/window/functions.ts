import { type Address, NONE } from "../../columns/arena.js";
import { constantVector } from "../../columns/values.js";
import { mayHoldNull, skipRows, type Vector } from "../../columns/vector.js";
import type { Measure, PickBinding, PlaceBinding } from "../../functions/window/definition.js";
import { Integer } from "../../kernels/integer.js";
import type { I32, I64 } from "../../kernels/numbers.js";
import { pickRows, rowsUnlessNull } from "../../kernels/pick-rows.js";
import { SqlValue } from "../../kernels/sql-value.js";
import {
  ALL_ROWS,
  type Chooser,
  choosePicks,
  MISSED_AFTER,
  MISSED_BEFORE,
  rowsWithValues,
} from "../../kernels/window/picks.js";
import { numberAt } from "../../kernels/window/places.js";
import { writeResults } from "../../kernels/window/results.js";
import { defaultValue } from "../../types/value.js";
import type { Batch } from "./batch.js";
import type { CallShape } from "./shape.js";

/** Computes the functions of `functions/window`. Each gives a vector for the batch's wanted rows. */

const keyOf = ({ site }: CallShape): string => `${site.name} ${site.conventions.semantics}`;

/** A measure counts the rows from its partition's start to a row in `upTo`, or by default to the row itself. */
function measureOf(measure: Measure, batch: Batch): { upTo: Address; outside: number } {
  const { places, surroundings } = batch;
  const { rowsBefore = 0, rowsAfter = 0 } = surroundings ?? {};
  switch (measure) {
    case "rowsBefore":
      return { upTo: NONE, outside: rowsBefore };
    case "rowsBeforePeers":
      return { upTo: batch.needEdge(places.starts("peers")), outside: rowsBefore };
    case "rowsThroughPeers":
      return { upTo: batch.needEdge(places.ends("peers")), outside: rowsBefore };
    case "rowsInAll":
      return { upTo: places.ends("partition"), outside: rowsBefore + rowsAfter };
    case "peerGroupsBefore":
      return { upTo: places.groups(), outside: groupsOutside(batch) };
  }
}

/** What to add to the numbers of `Places.groups` for those in the whole partition. */
export function groupsOutside({ surroundings, places, from }: Batch): number {
  return surroundings && from > 0 ? surroundings.groupsBeforeLast - numberAt(places.groups(), from - 1) : 0;
}

export function computePlace(call: CallShape, binding: PlaceBinding, batch: Batch): Vector {
  const { reads, type } = binding;
  const measured = reads.map((measure) => measureOf(measure, batch));
  const isWhole = !batch.surroundings;
  const range = { min: 0n, max: isWhole ? 2n ** 31n - 2n : 2n ** 56n - 2n };
  const all = writeResults(
    {
      key: `window-place ${keyOf(call)} ${isWhole}`,
      vectors: call.args.map((arg) => batch.vector(arg)),
      args: {
        starts: batch.places.starts("partition"),
        upTo: measured.map(({ upTo }) => upTo),
        outside: measured.map(({ outside }) => BigInt(outside)),
      },
      open: (fn, args, readers) => (row) => {
        const start = args.starts.pointer("i32").get(row);
        const count = (measure: Measure, upTo: I32, outside: I64): Integer => {
          const end = measure === "rowsBefore" ? row : upTo.pointer("i32").get(row);
          const inside = end.sub(measure === "peerGroupsBefore" ? upTo.pointer("i32").get(start) : start).toU64();
          return Integer.of(isWhole ? inside : inside.add(outside), range);
        };
        const measures = Object.fromEntries(
          reads.map((measure, i) => [measure, count(measure, args.upTo[i], args.outside[i])]),
        );
        const [own, previous] = [row, row.sub(1).max(0)].map((at) => readers.map((reader) => reader.read(at)));
        const result = binding.emit({ fn, measures: measures as Record<Measure, Integer>, args: own }, previous);
        return result instanceof SqlValue ? result : new SqlValue(type, result, fn.i32(0));
      },
    },
    call.type,
    batch.rows,
    batch.region,
  );
  return skipRows(all, batch.from);
}

const WHOLE_PARTITION = { start: { by: "partition" }, end: { by: "partition" }, exclude: undefined } as const;

export function computePick(call: CallShape, binding: PickBinding, batch: Batch): Vector {
  const { from, to, region } = batch;
  const { type } = call;
  const [source, number, given] = call.args.map((arg): Vector | undefined => batch.vector(arg)) as [
    Vector,
    Vector?,
    Vector?,
  ];
  const frame = binding.among === "frame" ? call : WHOLE_PARTITION;
  const ignoresNulls = (call.ignoreNulls ?? binding.ignoresNulls) && mayHoldNull(source);
  const chooser: Chooser = {
    key: keyOf(call),
    args: number ? [number] : [],
    choose: (fn, measures, args) => binding.choose({ fn, measures, args }),
  };
  const [rows, picks] = [to - from, region.allocateRows(to - from, 4)];
  const candidates = ignoresNulls ? rowsWithValues(source, batch.rows, region) : ALL_ROWS;
  const missed = choosePicks(chooser, batch.frames(frame), candidates, { from, to, picks });
  for (const [side, miss] of [
    ["start", MISSED_BEFORE],
    ["end", MISSED_AFTER],
  ] as const) {
    if (frame[side].by === "partition" && (binding.countsFrom === side || missed & miss)) batch.needAll(side);
  }
  const lacking = constantVector(type, defaultValue(type), region);
  const fallback = given ? skipRows(given, from) : lacking;
  const picked = pickRows(type, { rows, picks, source, fallback }, region);
  if (!given || !number || !mayHoldNull(number)) return picked;
  return pickRows(
    type,
    { rows, picks: rowsUnlessNull(skipRows(number, from), rows, region), source: picked, fallback: lacking },
    region,
  );
}

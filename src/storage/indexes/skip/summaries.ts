/** The skip indexes that hold values: each block's least and greatest, or all its distinct ones. */
import { valueReader } from "../../../columns/values.js";
import { weakMemo } from "../../../common/memo.js";
import { isNested } from "../../../types/data-type.js";
import { type Value, valueKey } from "../../../types/value.js";
import { fromJson, toJson } from "../../json.js";
import { zonesOf } from "../../write/column-writer.js";
import { allowedFor } from "../implied.js";
import { holds } from "../value-set.js";
import { NONE_PASS, zoneTestOf } from "../zone-map.js";
import { blocksOf, type SkipIndexKind } from "./definition.js";

export const minMaxIndex: SkipIndexKind = {
  parameters: [],
  objection: (type) => (isNested(type) ? "a number, a string or a date" : undefined),
  *build(vector, index, job) {
    yield;
    const { min, max, nulls } = zonesOf(vector, { ...job, granularity: job.granularity * index.granularity });
    return new Uint8Array(Float64Array.from([...min, ...max, ...nulls]).buffer);
  },
  test(leaf, { expression }) {
    const set = allowedFor(leaf, expression);
    const verdictOf = set && zoneTestOf(expression.type, set, false);
    return (
      verdictOf &&
      (({ buffer }, blocks) => {
        const [min, max, nulls] = [0, 1, 2].map((i) => new Float64Array(buffer, 8 * blocks * i, blocks));
        return (block) => verdictOf({ min, max, nulls }, block) !== NONE_PASS;
      })
    );
  },
};

/** NULL for a block with more values than the index keeps. */
type BlockValues = readonly (readonly Value[] | null)[];

const parsedSets = weakMemo<Uint8Array, BlockValues>();

export const setIndex: SkipIndexKind = {
  parameters: [{ name: "max_rows", least: 0, most: Number.MAX_SAFE_INTEGER }],
  objection: () => undefined,
  *build(vector, index, job) {
    const most = index.parameters[0] || Infinity;
    const read = valueReader(vector);
    const sets: (Value[] | null)[] = [];
    for (const [start, rows] of blocksOf(index, job)) {
      const values = new Map<Value, Value>();
      for (let row = start; row < start + rows && values.size <= most; row++) {
        const value = read(row);
        values.set(Array.isArray(value) ? valueKey(value) : value, value);
      }
      yield void sets.push(values.size > most ? null : [...values.values()]);
    }
    return Buffer.from(toJson(sets));
  },
  test(leaf, { expression }) {
    const set = allowedFor(leaf, expression);
    return (
      set &&
      ((stored) => {
        const sets = parsedSets.get(stored) ?? fromJson<BlockValues>(Buffer.from(stored).toString());
        parsedSets.set(stored, sets);
        return (block) => sets[block]?.some((value) => holds(set, value)) ?? true;
      })
    );
  },
};

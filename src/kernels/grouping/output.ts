import { type Address, arena, NONE } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import { type Block, makeVector } from "../../columns/vector.js";
import type { DataType } from "../../types/data-type.js";
import { layoutOf, type Range, rangeUnion } from "../../types/layout.js";
import type { KernelBuilder } from "../builder.js";
import { Integer } from "../integer.js";
import type { I32 } from "../numbers.js";
import { SqlValue, storeScalar } from "../sql-value.js";
import { typeKey } from "../vector-reader.js";
import { type KeyDomain, scalarOfKey } from "./key-packing.js";
import type { State } from "./states.js";
import type { Sink } from "./transfer.js";

/** The columns that are computed from each group's state. */
export type Results = Readonly<{
  /** Everything that `emit` depends on. */
  key: string;
  types: readonly DataType[];
  emit(fn: KernelBuilder, state: State, heap: I32): SqlValue[];
}>;

/** What the kernel proved of a column. */
type Proved = Readonly<{ range: Range | undefined; hasNulls: boolean }>;

const ZERO: Range = { min: 0n, max: 0n };

/** Collects groups as a block of their keys and results. All of a block's sources must have one state layout. */
export class GroupOutput {
  readonly sink: Sink<readonly Proved[]>;
  private readonly types: readonly DataType[];
  private readonly data: readonly Address[];
  private readonly nulls: readonly Address[];
  private readonly counter: Address;
  private proved: readonly Proved[] = [];

  constructor(
    keyTypes: readonly DataType[],
    private readonly domains: readonly KeyDomain[],
    results: Results,
    capacity: number,
    region: Region,
  ) {
    const types = [...keyTypes, ...results.types];
    this.types = types;
    this.data = types.map((type) => region.allocateRows(capacity, layoutOf(type).width));
    this.nulls = types.map((type, i) => ((domains[i] ?? type).nullable ? region.allocateRows(capacity, 1) : NONE));
    this.counter = region.allocate(4);
    arena.u32[this.counter >>> 2] = 0;
    this.sink = {
      shape: `columns ${keyTypes.map(typeKey)} ${domains.map(({ nullable }) => nullable)} ${results.key}`,
      args: [this.counter, capacity, region.address, ...this.data, ...this.nulls],
      emit({ fn, args: [counter, limit, heap, ...buffers] }, note) {
        const next = fn.variable(counter.load("i32"));
        return {
          put(group, stop) {
            const row = next.get();
            stop.jumpIf(row.eq(limit));
            const keys = group.keys().map((key, i) => new SqlValue(types[i], scalarOfKey(types[i], key), key.isNull));
            const proved = [...keys, ...results.emit(fn, group.state(), heap)].map(
              ({ scalar, isNull, mayBeNull }, i) => {
                storeScalar(types[i], buffers[i].add(row.mul(layoutOf(types[i]).width)), scalar);
                const hasNulls = domains[i]?.nullable ?? (mayBeNull && types[i].nullable);
                if (hasNulls) buffers[types.length + i].add(row).store("u8", isNull);
                return { range: scalar instanceof Integer ? scalar.range : undefined, hasNulls };
              },
            );
            note(proved);
            next.set(row.add(1));
          },
          close: () => counter.store("i32", next.get()),
        };
      },
      recall: (proved) => {
        this.proved = proved;
      },
    };
  }

  /** The groups since the last call. They are overwritten by the next ones. */
  take(): Block {
    const rows = arena.u32[this.counter >>> 2];
    arena.u32[this.counter >>> 2] = 0;
    const columns = this.proved.map(({ range, hasNulls }, i) => {
      const known = range && this.domains[i]?.range;
      const bounds = known && hasNulls ? rangeUnion(known, ZERO) : (known ?? range);
      return makeVector(this.types[i], this.data[i], { range: bounds, nulls: hasNulls ? this.nulls[i] : NONE });
    });
    return { rows, columns };
  }
}

import type { Address } from "../../columns/arena.js";
import { arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { runKernel } from "../kernel.js";
import { allocateZeroed } from "../memory.js";
import { flagChanges } from "../sort/equal-runs.js";

/** The rows of a partition, or those of its rows that tie in the ORDER BY. */
export type Run = "partition" | "peers";
const FLAGS = { partition: 1, peers: 2 } as const;

/** Says where each of some sorted rows is, as arrays with a 32-bit number for each. They are made when first asked for. */
export class Places {
  private readonly known = new Map<string, Address>();

  constructor(
    readonly rows: number,
    private readonly keys: Readonly<Record<Run, readonly Vector[]>>,
    readonly region: Region,
  ) {}

  /** The array of that name, which `fill` writes the first time. It has room for one more row. */
  array(name: string, fill: (array: Address) => void): Address {
    let array = this.known.get(name);
    if (array === undefined) {
      array = this.region.allocateRows(this.rows + 1, 4);
      fill(array);
      this.known.set(name, array);
    }
    return array;
  }

  /** The first row of each row's run. */
  starts(run: Run): Address {
    return this.array(`starts ${run}`, (out) =>
      runKernel({
        key: "window-starts",
        args: { out, rows: this.rows, flags: this.flags(run), flag: FLAGS[run] },
        emit(fn, args) {
          const start = fn.variable(fn.i32(0));
          fn.forEachRow(args.rows, (row) => {
            start.set(args.flags.add(row).load("u8").and(args.flag).select(row, start.get()));
            args.out.pointer("i32").set(row, start.get());
          });
        },
      }),
    );
  }

  /** The row after the last of each row's run. */
  ends(run: Run): Address {
    return this.array(`ends ${run}`, (out) =>
      runKernel({
        key: "window-ends",
        args: { out, rows: this.rows, flags: this.flags(run), flag: FLAGS[run] },
        emit(fn, args) {
          const end = fn.variable(args.rows);
          fn.forEachRow(args.rows, (i) => {
            const row = args.rows.sub(1).sub(i);
            args.out.pointer("i32").set(row, end.get());
            end.set(args.flags.add(row).load("u8").and(args.flag).select(row, end.get()));
          });
        },
      }),
    );
  }

  /** Numbers the runs of peers from 0, across partitions. */
  groups(): Address {
    return this.array("groups", (out) =>
      runKernel({
        key: "window-groups",
        args: { out, rows: this.rows, flags: this.flags("peers") },
        emit(fn, args) {
          const group = fn.variable(fn.i32(0));
          fn.forEachRow(args.rows, (row) => {
            group.set(group.get().add(args.flags.add(row).load("u8").ne(0)));
            args.out.pointer("i32").set(row, group.get());
          });
        },
      }),
    );
  }

  /** The first row of each of `groups`, and then `rows`. */
  groupStarts(): Address {
    return this.array("group starts", (out) =>
      runKernel({
        key: "window-group-starts",
        args: { out, rows: this.rows, groups: this.groups() },
        emit(fn, args) {
          const [starts, groups] = [args.out.pointer("i32"), args.groups.pointer("i32")];
          starts.set(0, 0);
          fn.forEachRow(args.rows, (row) => starts.set(groups.get(row).add(1), row.add(1)));
        },
      }),
    );
  }

  /** A byte for each row but the first, with the bits of the runs that it starts. */
  private flags(run: Run): Address {
    let flags = this.known.get(`flags ${run}`);
    if (flags === undefined) {
      flags = run === "partition" ? allocateZeroed(this.region, this.rows) : this.flags("partition");
      const bits = run === "partition" ? FLAGS.partition | FLAGS.peers : FLAGS.peers;
      flagChanges(this.keys[run], this.rows, flags, bits, this.region);
      this.known.set(`flags ${run}`, flags);
    }
    return flags;
  }
}

export const numberAt = (array: Address, row: number): number => arena.u32[(array >>> 2) + row];

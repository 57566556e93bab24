import { arena } from "../../columns/arena.js";
import type { Region } from "../../columns/region.js";
import type { Vector } from "../../columns/vector.js";
import { present } from "../../common/errors.js";
import {
  clearHashTable,
  groupCount,
  growHashTable,
  type HashTable,
  hashSink,
  openHashTable,
} from "../../kernels/grouping/hash-table.js";
import { indexedSink, openIndexedTable } from "../../kernels/grouping/indexed-table.js";
import {
  bitsFor,
  declaredDomain,
  domainUnion,
  fitsInWord,
  type KeyDomain,
  type KeyPacking,
  packingHolds,
  packKeys,
} from "../../kernels/grouping/key-packing.js";
import { measureRange } from "../../kernels/grouping/measure.js";
import { openPartitions, type Partitions, scatter } from "../../kernels/grouping/partitions.js";
import { addToSingleGroup, fitsInRegisters } from "../../kernels/grouping/single-group.js";
import { layOutState, type StateBounds } from "../../kernels/grouping/state-layout.js";
import {
  DONE,
  type Format,
  formatShape,
  type InputBlock,
  inputSource,
  rowBytes,
  type Source,
  transfer,
} from "../../kernels/grouping/transfer.js";
import { hasScatteredSelection } from "../../kernels/prefetch.js";
import { flatten, withoutSelection } from "../../kernels/vectors.js";
import { layoutOf, type Range, rangeContains, rangeUnion } from "../../types/layout.js";
import {
  bufferOf,
  type Grouping,
  isSliceable,
  type LaneGroups,
  SMALL_TABLE,
  sizeOf,
  sourceOf,
  type Table,
} from "./groups.js";

/** States are sized for at least this many rows, so that small queries share their kernels. */
const FEWEST_ROWS_ALLOWED_FOR = 2 ** 20;
const MOST_ROWS_FORESEEN = 2 ** 30;
/** A key-indexed array of this many slots is always the best method. */
const FEW_SLOTS = 2 ** 8;
const LARGEST_ARRAY_BYTES = 64 * 2 ** 20;
/** A lane's hash table stays within about this, which is to say in cache. */
const LARGEST_TABLE_BYTES = 2 ** 20;
const FEWEST_GROUPS_IN_TABLE_BITS = 12;
const FEWEST_ROWS_GATHERED = 256;
const SPARSE_BYTES_PER_ROW = 16;
const INDEX_BYTES_PER_GROUP = 16;
/** A full table that has taken fewer rows than this for each group is not worth its probes. */
const WORTHWHILE_REDUCTION = 2.5;
/** How many tables' worth of rows then go straight to the partitions before it is tried again. */
const TABLES_BYPASSED = 48;
/** A declared range is trusted to say what is coming if it has at most this many more bits than a block really uses. */
const PLAUSIBLE_EXTRA_BITS = 2;

/** A short loop has many cache misses under way at once, where the loop that probes a table would wait for each. */
function gatherIfSparse(key: Vector, rows: number, scratch: Region): Vector {
  if (!key.selection || key.dictionary || rows < FEWEST_ROWS_GATHERED) return key;
  const span = Math.abs(arena.u32[(key.selection >>> 2) + rows - 1] - arena.u32[key.selection >>> 2]);
  return span * key.width > rows * SPARSE_BYTES_PER_ROW ? flatten(key, rows, scratch) : key;
}

/** A quarter more on the side or sides on which a range has grown, so that growing again and again stays cheap. */
function withHeadroom(domain: KeyDomain, before: KeyDomain | undefined): KeyDomain {
  const { min, max } = domain.range;
  if (!before || bitsFor(domain.range) > 48) return domain;
  const extra = (max - min) / 4n;
  const range = { min: min < before.range.min ? min - extra : min, max: max > before.range.max ? max + extra : max };
  return fitsInWord(range) ? { ...domain, range } : domain;
}

/**
 * Groups the rows of one lane. It uses an array that the key indexes while the keys' ranges are small, and otherwise a
 * hash table that stays in cache and overflows into partitions. When ranges grow it moves what it has to a new format.
 */
export class Grouper {
  private readonly domains: KeyDomain[] = [];
  private bounds: StateBounds;
  private rows = 0;
  private table: Table | undefined;
  private readonly partitions: Partitions[] = [];
  private partitioned = 0;
  /** The rows that the hash table has taken since it was empty, and those that will yet go past it. */
  private absorbed = 0;
  private bypass = 0;
  private rowFormat: Format | undefined;
  /** It has seen at least this many groups. */
  leastGroups = 0;

  /** What it gives is in `region`. `scratch` is reset by the caller. */
  constructor(
    private readonly grouping: Grouping,
    private readonly region: Region,
    private readonly scratch: Region,
  ) {
    const { gates, accumulators } = grouping.states;
    this.bounds = { rows: 0, closed: gates.map(() => false), ranges: accumulators.map(() => undefined) };
  }

  /** In a user's words. */
  get method(): string {
    if (this.grouping.keyTypes.length === 0) return "no keys";
    if (this.partitions.length > 0) return "partitioned hash table";
    return this.table?.kind === "indexed" ? "key-indexed array" : "hash table";
  }

  /** The block must not be empty. */
  add(given: InputBlock): void {
    const { rows, keys, inputs } = given;
    const vectors = inputs.vectors.map((vector) =>
      hasScatteredSelection(vector, rows) ? withoutSelection(vector, rows, this.scratch) : vector,
    );
    const block = {
      ...given,
      keys: keys.map((key) => gatherIfSparse(key, rows, this.scratch)),
      inputs: { ...inputs, vectors },
    };
    const table = this.prepareFor(block);
    const { states } = this.grouping;
    const source = inputSource(block, this.region.address);
    if (table.kind === "hash") this.addHashed(table, source, block.rows);
    else if (block.keys.length === 0 && fitsInRegisters(states))
      addToSingleGroup(states, table, block, this.region.address, this.scratch);
    else transfer(states, source, indexedSink(table));
  }

  finish(): LaneGroups {
    if (!this.table && this.grouping.keyTypes.length === 0) this.reformat(this.choosePacking(this.domains));
    const { table, partitions, domains } = this;
    const isLarge = table && this.grouping.sizing.isShared && sizeOf(table) > SMALL_TABLE && !isSliceable(table);
    if (table && (isLarge || partitions.length > 0)) {
      this.partition(table);
      this.region.freeBuffer(bufferOf(table));
      this.table = undefined;
    }
    const size = Math.min(this.rows, this.partitioned + (this.table ? sizeOf(this.table) : 0));
    return { domains, bounds: { ...this.bounds, rows: this.rows }, table: this.table, partitions, size };
  }

  private addHashed(first: HashTable, source: Source, rows: number): void {
    const { states } = this.grouping;
    let table = first;
    for (let at = 0; at !== DONE; ) {
      if (this.bypass > 0) {
        // Partitions of one format keep the order of their rows.
        this.rowFormat ??= states.isOrdered
          ? table.format
          : { packing: table.format.packing, state: layOutState(states, this.bounds, "row") };
        scatter(states, source, this.partitionsFor(this.rowFormat), this.region, at);
        this.bypass -= rows - at;
        this.partitioned += rows - at;
        return;
      }
      const next = transfer(states, source, hashSink(table), at);
      this.absorbed += Math.min(next, rows) - at;
      this.leastGroups = Math.max(this.leastGroups, groupCount(table));
      at = next;
      if (at !== DONE) table = this.makeRoom(table);
    }
  }

  private largestCapacity(format: Format): number {
    return (
      2 **
      Math.max(
        FEWEST_GROUPS_IN_TABLE_BITS,
        Math.floor(
          Math.log2(
            Math.min(LARGEST_TABLE_BYTES, this.grouping.sizing.tableBytes) / (rowBytes(format) + INDEX_BYTES_PER_GROUP),
          ),
        ),
      )
    );
  }

  private makeRoom(table: HashTable): HashTable {
    const largest = this.largestCapacity(table.format);
    if (table.capacity < largest) {
      this.table = growHashTable(this.grouping.states, table, Math.min(4 * table.capacity, largest), this.region);
      return this.table;
    }
    if (this.absorbed < WORTHWHILE_REDUCTION * groupCount(table)) this.bypass = TABLES_BYPASSED * table.capacity;
    this.absorbed = 0;
    this.partition(table);
    clearHashTable(table);
    return table;
  }

  private partition(table: Table): void {
    this.partitioned += sizeOf(table);
    scatter(this.grouping.states, sourceOf(table), this.partitionsFor(table.format), this.region);
  }

  private partitionsFor(format: Format): Partitions {
    const known = this.partitions.find(
      (other) => other.format.packing === format.packing && formatShape(other.format) === formatShape(format),
    );
    if (known) return known;
    const opened = openPartitions(format, this.grouping.sizing.partitions, this.region);
    this.partitions.push(opened);
    return opened;
  }

  /** The table, in a format that can take the block. */
  private prepareFor(block: InputBlock): Table {
    const before = [...this.domains];
    const keysFit = block.keys.map((vector, key) => this.observeKey(vector, key, block.rows)).every(Boolean);
    const boundsHold = this.observeInputs(block);
    const { table } = this;
    if (!table || !keysFit) {
      this.reformat(this.choosePacking(this.domains.map((domain, key) => withHeadroom(domain, before[key]))));
    } else if (!boundsHold) {
      this.reformat({ kind: table.kind, packing: table.format.packing });
    }
    return present(this.table, "table");
  }

  /** Widens the key's domain to hold the vector, and says whether the packing does. */
  private observeKey(vector: Vector, key: number, rows: number): boolean {
    const known = this.domains[key];
    let domain = declaredDomain(vector);
    if (known && rangeContains(known.range, domain.range) && (known.nullable || !domain.nullable)) return true;
    const packing = this.table?.format.packing;
    const fits = (): boolean => Boolean(packing && packingHolds(packing, this.grouping.keyTypes[key], key, domain));
    const { kind, width } = layoutOf(vector.type);
    const isMeasurable = kind === "integer" && (width < 16 || fitsInWord(domain.range)) && !vector.dictionary;
    if (!fits() && isMeasurable && bitsFor(domain.range) > PLAUSIBLE_EXTRA_BITS + 1) {
      const range = measureRange(vector, rows, this.scratch);
      const used = bitsFor(known ? rangeUnion(known.range, range) : range);
      const isPlausible = bitsFor(domain.range) <= used + PLAUSIBLE_EXTRA_BITS && vector.range !== undefined;
      if (!isPlausible && used < 62) domain = { ...domain, range };
    }
    this.domains[key] = domainUnion(domain, known);
    return fits();
  }

  /** Widens the bounds of the states to hold the block, and says whether they did already. */
  private observeInputs({ rows, inputs, feed }: InputBlock): boolean {
    const { states, sizing } = this.grouping;
    const { bounds } = this;
    this.rows += rows;
    const closed = states.gates.map(
      (gate, i) =>
        bounds.closed[i] ||
        gate.feed !== feed ||
        gate.filters.length > 0 ||
        gate.weight !== undefined ||
        gate.present.some((index) => inputs.bounds[index].nullable),
    );
    const ranges = states.accumulators.map((use, i): readonly Range[] | undefined => {
      const known = bounds.ranges[i];
      if (states.gates[use.gate].feed !== feed) return known;
      const given = use.inputs.map((index) => inputs.bounds[index].range);
      if (!known) return given;
      return given.every((range, at) => rangeContains(known[at], range))
        ? known
        : given.map((range, at) => rangeUnion(known[at], range));
    });
    const isSame =
      closed.every((flag, i) => flag === bounds.closed[i]) && ranges.every((r, i) => r === bounds.ranges[i]);
    if (isSame && this.rows <= bounds.rows) return true;
    const foreseen = Math.max(FEWEST_ROWS_ALLOWED_FOR, Math.min(2 * sizing.rows, MOST_ROWS_FORESEEN), this.rows);
    this.bounds = { rows: Math.max(bounds.rows, 2 ** Math.ceil(Math.log2(foreseen))), closed, ranges };
    return false;
  }

  private choosePacking(domains: readonly KeyDomain[]): { kind: Table["kind"]; packing: KeyPacking } {
    const { keyTypes, states, sizing } = this.grouping;
    const packing = packKeys(keyTypes, domains, "tight");
    const slots = 2 ** packing.bits;
    const bytes = slots * layOutState(states, this.bounds, "indexed").bytes;
    // An array must be cleared and scanned, which the rows have to pay for.
    const isPaidFor =
      slots <= Math.max(FEW_SLOTS, 2 * sizing.rows, 2 * this.rows) &&
      bytes <= Math.min(LARGEST_ARRAY_BYTES, sizing.tableBytes);
    if (domains.length === 0 || sizing.isInOrder || (isPaidFor && this.partitions.length === 0 && !sizing.countsGroups))
      return { kind: "indexed", packing };
    return { kind: "hash", packing: packKeys(keyTypes, domains, "roomy") };
  }

  private reformat({ kind, packing }: { kind: Table["kind"]; packing: KeyPacking }): void {
    const { states, sizing } = this.grouping;
    const format = { packing, state: layOutState(states, this.bounds, kind === "hash" ? "hashed" : "indexed") };
    const old = this.table;
    this.rowFormat = undefined;
    if (old?.format.packing === packing && old.format.state.shape === format.state.shape) return;
    if (kind === "indexed") {
      this.table = openIndexedTable(format, this.region);
      if (old) transfer(states, sourceOf(old), indexedSink(this.table));
    } else {
      const expected = Math.max(
        Math.min(sizing.groups, sizing.rows, SMALL_TABLE),
        old?.kind === "hash" ? old.capacity : 0,
      );
      let table = openHashTable(format, expected, this.region);
      this.table = table;
      const source = old && sourceOf(old);
      for (let at = source?.start ?? DONE; source && at !== DONE; ) {
        at = transfer(states, source, hashSink(table), at);
        // Groups that move from the old table tell nothing of how often a key repeats.
        if (old.kind === "indexed") this.absorbed = Infinity;
        if (at !== DONE) table = this.makeRoom(table);
      }
    }
    if (old) this.region.freeBuffer(bufferOf(old));
  }
}

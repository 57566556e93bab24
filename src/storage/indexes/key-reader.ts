import { firstFailing } from "../../common/search.js";
import type { Value } from "../../types/value.js";
import { ColumnReader, type ReaderMemory } from "../column-reader.js";
import type { Part } from "../part.js";
import type { KeyDefinition } from "../part-schema.js";
import { comesBefore, type KeyRange } from "./primary-index.js";

/** Finds single rows by the key that a part, or one of its sorted indexes, is in the order of. */
export class KeyReader {
  private readonly readers: (ColumnReader | undefined)[] = [];
  private readonly descending: readonly boolean[];

  /** Unless `isIndex`, the keys must be bare columns. */
  constructor(
    private readonly part: Part,
    private readonly keys: readonly KeyDefinition[],
    private readonly isIndex: boolean,
    private readonly memory: ReaderMemory,
  ) {
    this.descending = keys.map(({ descending }) => descending);
  }

  readonly valueAt = (element: number, row: number): Value => {
    const { expression } = this.keys[element];
    const id = this.isIndex || expression.kind !== "column" ? element : expression.id;
    this.readers[element] ??= new ColumnReader(this.part, id, this.memory);
    return this.readers[element].valueAt(row);
  };

  /** The first row in the range, and the one after its last. */
  rowsIn(range: KeyRange): [start: number, end: number] {
    const { part, descending } = this;
    const { primaryIndex, granules, rows } = part;
    const { granularity } = part.footer;
    const rowsBefore = (edge: "start" | "end"): number => {
      const isBefore = comesBefore(range, edge, descending);
      const marks = firstFailing(0, granules + 1, (mark) => isBefore((element) => primaryIndex[element][mark]));
      if (marks === 0 || marks > granules) return marks && rows;
      const [first, end] = [(marks - 1) * granularity + 1, Math.min(rows, marks * granularity)];
      return firstFailing(first, end, (row) => isBefore((element) => this.valueAt(element, row)));
    };
    return [rowsBefore("start"), rowsBefore("end")];
  }

  release(): void {
    for (const reader of this.readers) reader?.release();
  }
}

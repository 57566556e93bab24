import { Readable } from "node:stream";
import { BATCH_BYTES, type WireColumn } from "../link.js";
import { textBatch } from "../text-values.js";

type Source = Readonly<{ pause(): unknown; resume(): unknown }>;

/** Gathers rows that come one at a time into batches, and pauses their source while these are not taken. */
export class TextRows extends Readable {
  private rows: (string | null)[][] = [];
  private size = 0;

  constructor(
    private readonly columns: readonly WireColumn[],
    private readonly batchRows: number,
    private readonly source: Source,
  ) {
    super({ objectMode: true, highWaterMark: 2 });
  }

  override _read(): void {
    this.source.resume();
  }

  add(row: (string | null)[]): void {
    for (const text of row) this.size += 8 + (text?.length ?? 0);
    if (this.rows.push(row) === this.batchRows || this.size > BATCH_BYTES) this.flush();
  }

  finish(): void {
    this.flush();
    this.push(null);
    this.source.resume();
  }

  private flush(): void {
    if (this.rows.length > 0 && !this.push(textBatch(this.columns, this.rows))) this.source.pause();
    [this.rows, this.size] = [[], 0];
  }
}

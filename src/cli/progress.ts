import { formatBytes } from "../common/units.js";
import type { Progress } from "../engine/api.js";

/** A statement that ends sooner shows nothing. */
const QUIET_MS = 300;
const BAR_CELLS = 20;
const EIGHTHS = " ▏▎▍▌▋▊▉";

function shortCount(count: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, count)) / 3));
  return power === 0 ? count.toFixed(0) : `${(count / 1000 ** power).toFixed(2)}${" KMBT"[power]}`;
}

function barOf(share: number): string {
  const eighths = Math.floor(share * BAR_CELLS * 8);
  const bar = ("█".repeat(eighths >> 3) + EIGHTHS[eighths % 8]).padEnd(BAR_CELLS);
  return `▕${bar}▏${String(Math.floor(100 * share)).padStart(3)}%`;
}

function lineOf({ elapsedMs, rowsRead, bytesRead, rowsWritten, rowsToRead }: Progress, width: number): string {
  const seconds = elapsedMs / 1000;
  const rows = rowsRead || rowsWritten;
  const figures = [
    `${seconds.toFixed(1)} s`,
    `${shortCount(rows)} rows`,
    `${shortCount(rows / seconds)} rows/s`,
    ...(bytesRead > 0 ? [`${formatBytes(bytesRead / seconds)}/s`, formatBytes(bytesRead)] : []),
  ];
  // The work goes on after the last row is read, so the bar is never quite full.
  if (rowsToRead > 0) figures.unshift(barOf(Math.min(0.99, rowsRead / rowsToRead)));
  while (figures.join("  ").length >= width && figures.length > 0) figures.pop();
  return figures.join("  ");
}

/** A line on standard error, which must be a terminal. It is erased before anything else is written. */
export class ProgressLine {
  /** Set while the line would land in the middle of other output. */
  isHeld = false;
  private isShown = false;

  show(progress: Progress): void {
    if (this.isHeld || progress.elapsedMs < QUIET_MS) return;
    process.stderr.write(`\r${lineOf(progress, process.stderr.columns || 80)}\x1b[K`);
    this.isShown = true;
  }

  erase(): void {
    if (this.isShown) process.stderr.write("\r\x1b[K");
    this.isShown = false;
  }
}

/** Makes a table fit a terminal. */

/** A column of text is not made narrower than this. */
const NARROWEST = 12;
/** A border and two spaces. */
export const CELL_MARGIN = 3;

type Measure = (text: string) => number;
export type Demand = Readonly<{ width: number; least: number }>;

export const demandOf = (width: number, valueWidth: number, mayCutValues: boolean): Demand => ({
  width,
  least: Math.min(width, Math.max(NARROWEST, mayCutValues ? 0 : valueWidth)),
});

/** The widths of as many leading columns as fit in `room`. The widest give way first. */
export function fittedWidths(demands: readonly Demand[], room: number): number[] {
  const total = (widths: readonly number[]): number => widths.reduce((sum, width) => sum + width + CELL_MARGIN, 0);
  let count = 1;
  while (count < demands.length && total(demands.slice(0, count + 1).map(({ least }) => least)) <= room) count++;
  const cappedAt = (cap: number): number[] =>
    demands.slice(0, count).map(({ width, least }) => Math.max(least, Math.min(width, cap)));
  let cap = room;
  while (cap > 0 && total(cappedAt(cap)) > room) cap--;
  return cappedAt(cap);
}

let segmenter: Intl.Segmenter | undefined;

/** The longest start of the text that takes up to `width` cells. */
function headOf(text: string, width: number, widthOf: Measure): string {
  const plain = text.slice(0, width + 1);
  if (/^[ -~]*$/.test(plain)) return plain.slice(0, width);
  segmenter ??= new Intl.Segmenter();
  let [head, room] = ["", width];
  for (const { segment } of segmenter.segment(text.slice(0, 16 * width))) {
    room -= widthOf(segment);
    if (room < 0) break;
    head += segment;
  }
  return head;
}

export const cutTo = (text: string, width: number, widthOf: Measure): string =>
  widthOf(text) <= width ? text : `${headOf(text, width - 1, widthOf)}⋯`;

export function wrappedTo(text: string, width: number, widthOf: Measure): string[] {
  const lines: string[] = [];
  let rest = text;
  do {
    const line = headOf(rest, width, widthOf) || rest.slice(0, 1);
    lines.push(line);
    rest = rest.slice(line.length);
  } while (rest !== "");
  return lines;
}

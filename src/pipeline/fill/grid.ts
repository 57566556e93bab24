import type { Axis, Point } from "./axis.js";

/** A value for each filled key. It is undefined where there is none, as for a later key without FROM. */
export type Place = readonly (Point | undefined)[];

/** Counts through the places between the rows of one group. Later keys count fastest, and only up to their TO. */
export class Grid {
  private readonly place: (Point | undefined)[];
  private limits: Place;
  /** `place` is where FROM says to start, and no row has it yet. */
  private isUnused: boolean;

  constructor(
    private readonly axes: readonly Axis[],
    first: Place,
  ) {
    const start = axes.findIndex(({ from }, i) => from !== undefined && from !== first[i]);
    this.place = axes.map(({ from }, i) => (start >= 0 && i >= start ? from : first[i]));
    this.isUnused = start >= 0;
    this.limits = axes.map(({ to }) => to);
  }

  /** The places that come before a row, and after those that were given already. */
  *before(row: Place): Generator<Place> {
    const { axes, place, limits } = this;
    for (let at = this.lagsAt(row); at >= 0; at = this.lagsAt(row)) {
      const [point, target] = [place[at] as Point, row[at] as Point];
      const limit = limits[at];
      if (limit !== undefined && !axes[at].isBefore(point, limit)) return;
      if (this.isUnused || this.advanceAfter(at)) {
        this.isUnused = false;
        yield place;
        continue;
      }
      const next = axes[at].after(point, limit);
      if (next === undefined || axes[at].isBefore(target, next)) return;
      this.moveTo(at, next, next === target ? row : []);
      this.isUnused = true;
    }
  }

  /** Notes that a row has been given. */
  pass(row: Place): void {
    const { axes, place } = this;
    if (axes.every((_, i) => place[i] === undefined || place[i] === row[i])) this.isUnused = false;
    if (!axes.some(({ stale }) => stale)) return;
    for (let at = this.lagsAt(row); at >= 0; at = this.lagsAt(row)) {
      this.moveTo(at, axes[at].skipTo(place[at] as Point, row[at] as Point), row);
      this.isUnused = false;
      if (place[at] !== row[at]) break;
    }
    this.limits = axes.map((axis, i) => {
      const stale = row[i] === undefined ? undefined : axis.stale?.(row[i]);
      return stale !== undefined && (axis.to === undefined || axis.isBefore(stale, axis.to)) ? stale : axis.to;
    });
  }

  /** The places after the last row. */
  rest(): Generator<Place> {
    return this.before(this.limits);
  }

  /** The first key in which `place` differs from the row, if it comes before the row; else -1. */
  private lagsAt(row: Place): number {
    const at = this.place.findIndex((point, i) => point !== undefined && row[i] !== undefined && point !== row[i]);
    return at >= 0 && this.axes[at].isBefore(this.place[at] as Point, row[at] as Point) ? at : -1;
  }

  /** Steps the last key after `outer` that has not reached its limit. */
  private advanceAfter(outer: number): boolean {
    for (let i = this.axes.length - 1; i > outer; i--) {
      const [point, limit] = [this.place[i], this.limits[i]];
      const next = point === undefined || limit === undefined ? undefined : this.axes[i].after(point, limit);
      if (next === undefined) continue;
      this.moveTo(i, next, []);
      return true;
    }
    return false;
  }

  /** Later keys start again: at their FROM, or else where `row` has them. */
  private moveTo(key: number, point: Point, row: Place): void {
    this.place[key] = point;
    for (let i = key + 1; i < this.axes.length; i++) this.place[i] = this.axes[i].from ?? row[i];
  }
}

/**
 * A lasting set of things that come and go all the time. A `Set` would keep each alive through several collections:
 * when it rehashes, its old table keeps its entries and points to the new one, and the oldest table is tenured.
 */
export class Roster<T> implements Iterable<T> {
  private readonly members: T[] = [];

  get size(): number {
    return this.members.length;
  }

  add(member: T): void {
    this.members.push(member);
  }

  delete(member: T): void {
    const at = this.members.indexOf(member);
    if (at >= 0) this.members.splice(at, 1);
  }

  takeAll(): T[] {
    return this.members.splice(0);
  }

  /** Over those that are members now. */
  [Symbol.iterator](): Iterator<T> {
    return this.members.slice().values();
  }
}

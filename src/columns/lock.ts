import { type Address, arena } from "./arena.js";
import { isGone, thisThread, waitAWhile } from "./threads.js";

const { i32 } = arena;
/** A lock's word is twice its holder, plus one if others may be waiting. */
const [FREE, HELD, CONTENDED] = [0, 2 * thisThread, 1];
const SPINS = 200;

/**
 * Takes the mutex in a zero-initialized word, also from a thread that died holding it. Hold it for microseconds only:
 * the caller's thread waits on it too.
 */
export function lock(address: Address): void {
  const word = address >>> 2;
  for (let spin = 0; spin < SPINS; spin++) if (Atomics.compareExchange(i32, word, FREE, HELD) === FREE) return;
  for (let round = 0; ; round++) {
    const seen = Atomics.load(i32, word);
    const isTakeable = seen === FREE || isGone(seen >>> 1);
    if (Atomics.compareExchange(i32, word, seen, (isTakeable ? HELD : seen) | CONTENDED) !== seen) continue;
    if (isTakeable) return;
    waitAWhile(word, seen | CONTENDED, round);
  }
}

export function unlock(address: Address): void {
  if (Atomics.exchange(i32, address >>> 2, FREE) & CONTENDED) Atomics.notify(i32, address >>> 2, 1);
}

export function withLock<T>(address: Address, body: () => T): T {
  lock(address);
  try {
    return body();
  } finally {
    unlock(address);
  }
}

/**
 * A mutex with an undo log, for a structure that outlasts queries. If its holder dies or runs out of stack in the middle
 * of a change, the next holder takes that change back. It has 512 bytes: the lock, the log's length, and 63 entries.
 */
export class JournaledLock {
  private readonly length: number;

  constructor(private readonly address: Address) {
    this.length = (address >>> 2) + 1;
  }

  hold<T>(change: () => T): T {
    lock(this.address);
    try {
      if (i32[this.length] > 0) this.undo();
      const result = change();
      this.commit();
      return result;
    } finally {
      unlock(this.address);
    }
  }

  /** The only way for the holder to change a word of the structure. */
  set(word: number, value: number): void {
    const entry = this.length + 1 + 2 * i32[this.length];
    i32[entry] = word;
    i32[entry + 1] = i32[word];
    i32[this.length]++;
    i32[word] = value;
  }

  /** Says that the structure is whole again, which a long change must do after each step. */
  commit(): void {
    i32[this.length] = 0;
  }

  private undo(): void {
    for (; i32[this.length] > 0; i32[this.length]--) {
      const entry = this.length + 2 * i32[this.length] - 1;
      i32[i32[entry]] = i32[entry + 1];
    }
  }
}

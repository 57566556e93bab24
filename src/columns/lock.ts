import { type Address, arena } from "./arena.js";

const { i32 } = arena;
const [FREE, HELD, CONTENDED] = [0, 1, 2];
const SPINS = 200;

/** Takes the mutex in a zero-initialized word. Hold it for microseconds only: the caller's thread waits on it too. */
export function lock(address: Address): void {
  const word = address >>> 2;
  for (let spin = 0; spin < SPINS; spin++) if (Atomics.compareExchange(i32, word, FREE, HELD) === FREE) return;
  while (Atomics.exchange(i32, word, CONTENDED) !== FREE) Atomics.wait(i32, word, CONTENDED);
}

export function unlock(address: Address): void {
  if (Atomics.exchange(i32, address >>> 2, FREE) === CONTENDED) Atomics.notify(i32, address >>> 2, 1);
}

export function withLock<T>(address: Address, body: () => T): T {
  lock(address);
  try {
    return body();
  } finally {
    unlock(address);
  }
}

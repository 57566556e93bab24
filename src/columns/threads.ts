/** Which threads share the arena, and whether they still live. A worker can die at any instruction. */
import { threadId, workerData } from "node:worker_threads";
import { MOST_THREADS } from "../common/settings.js";
import { arena, roots } from "./arena.js";

const { i32 } = arena;

/** A thread's place in shared tables: 0 for the caller's thread. A worker's seat passes to its replacement. */
export const seat: number = workerData?.glasshouseSeat ?? 0;
export const SEATS = MOST_THREADS + 1;

/** A positive number that tells a thread from the earlier ones in its seat. */
export const thisThread = (threadId % 2 ** 22) * SEATS + seat + SEATS;

const [OCCUPANT, BEACON, BEACONS_LIT, SEAT_WORDS] = [0, 1, 2, 3];
const wordsOf = (place: number): number => (roots.seats >>> 2) + place * SEAT_WORDS;

Atomics.store(i32, wordsOf(seat) + OCCUPANT, thisThread);

export const isGone = (thread: number): boolean => Atomics.load(i32, wordsOf(thread % SEATS) + OCCUPANT) !== thread;

export function vacate(place: number): void {
  for (const word of [OCCUPANT, BEACONS_LIT]) Atomics.store(i32, wordsOf(place) + word, 0);
}

/** Each look at a worker uses up a beacon until its event loop turns, and the looks come at doubling intervals. */
const BEACONS = 16;

/** A blocked thread gets no `exit` event. But it can count a worker's waiters on a word, and those die with it. */
export function lightBeacons(): void {
  const light = (): void => {
    void Promise.resolve(Atomics.waitAsync(i32, wordsOf(seat) + BEACON, 0).value).then(light);
    Atomics.add(i32, wordsOf(seat) + BEACONS_LIT, 1);
  };
  for (let i = 0; i < BEACONS; i++) light();
}

/** Only for the caller's thread. It is never true of a worker that lives. */
export function hasDied(place: number): boolean {
  const words = wordsOf(place);
  if (Atomics.load(i32, words + BEACONS_LIT) === 0) return false;
  Atomics.sub(i32, words + BEACONS_LIT, 1);
  return Atomics.notify(i32, words + BEACON, 1) === 0;
}

const FIRST_PATIENCE_MS = 50;
const LONGEST_PATIENCE_MS = 2000;

let lookForDeaths = (): void => {};

export function onLongWait(look: () => void): void {
  lookForDeaths = look;
}

/**
 * Blocks until the word is notified or is not `seen`, but not for long: the thread that was to change it may have died.
 * Call it in a loop that checks for that, and pass the number of calls so far.
 */
export function waitAWhile(word: number, seen: number, round: number): void {
  const patience = Math.min(FIRST_PATIENCE_MS * 2 ** round, LONGEST_PATIENCE_MS);
  if (Atomics.wait(i32, word, seen, patience) === "timed-out") lookForDeaths();
}

/** The lane that this thread is running. A wait for another of its query's lanes must end when the query is stopped. */
export const runningLane: { throwIfStopped: (() => void) | undefined } = { throwIfStopped: undefined };

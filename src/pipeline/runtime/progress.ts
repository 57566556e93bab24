import { arena, roots } from "../../columns/arena.js";

/** One counter for the process, which rises whenever something happens that a waiting lane or reader may care about. */
const WORD = roots.progress >>> 2;
const { i32 } = arena;

let waiters: (() => void)[] = [];
let lastSeen = 0;
let listening = false;
let hasPeers = false;

function wakeWaiters(): void {
  const woken = waiters;
  waiters = [];
  for (const wake of woken) wake();
}

function listenToOtherThreads(): void {
  if (listening || !hasPeers || waiters.length === 0) return;
  listening = true;
  void Promise.resolve(Atomics.waitAsync(i32, WORD, lastSeen).value).then(() => {
    listening = false;
    wakeWaiters();
  });
}

/** Waiting on shared memory is costly, so the caller's thread does it only while workers have something to do. */
export function setHasPeers(value: boolean): void {
  hasPeers = value;
  if (value) listenToOtherThreads();
  else wakeWaiters();
}

export const progressNow = (): number => Atomics.load(i32, WORD);

export function signalProgress(): void {
  Atomics.add(i32, WORD, 1);
  Atomics.notify(i32, WORD);
  if (waiters.length > 0) wakeWaiters();
}

/** Settles once there has been progress since `seen`, which was read before looking at whatever is awaited. */
export function progressSince(seen: number): Promise<void> {
  if (progressNow() !== seen) return Promise.resolve();
  return new Promise((resolve) => {
    if (waiters.push(resolve) === 1) lastSeen = seen;
    listenToOtherThreads();
  });
}

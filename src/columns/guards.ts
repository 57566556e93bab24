/**
 * For tests: with GLASSHOUSE_GUARD_MEMORY=1, each allocation lies between guard bytes, which are checked when it is
 * freed. Its content is scrambled when it is made and freed, so that a read of stale memory gives a wrong answer.
 */
import { invariant } from "../common/errors.js";
import { type Address, arena, bytesAt } from "./arena.js";

export const guarding = process.env.GLASSHOUSE_GUARD_MEMORY === "1";

/** Those after an allocation. The ones before it take the spare end of its header, after a word for its size. */
export const GUARD_BYTES = 256;
const GUARD_BYTES_BEFORE = 40;
const [GUARD, UNWRITTEN, FREED] = [0xa5, 0xcd, 0xdd];
const MOST_SCRAMBLED = 2 ** 20;

const sizeWord = (address: Address): number => ((address - GUARD_BYTES_BEFORE) >>> 2) - 1;
export const guardedBytes = (address: Address): number => arena.u32[sizeWord(address)];

const guardsOf = (address: Address): Buffer[] => [
  bytesAt(address - GUARD_BYTES_BEFORE, GUARD_BYTES_BEFORE),
  bytesAt(address + guardedBytes(address), GUARD_BYTES),
];

const scramble = (address: Address, byte: number): void =>
  void bytesAt(address, Math.min(guardedBytes(address), MOST_SCRAMBLED)).fill(byte);

export function placeGuards(address: Address, bytes: number): void {
  arena.u32[sizeWord(address)] = bytes;
  for (const guard of guardsOf(address)) guard.fill(GUARD);
  scramble(address, UNWRITTEN);
}

const INTACT = Buffer.alloc(GUARD_BYTES, GUARD);

export function checkGuards(address: Address): void {
  const [before, after] = guardsOf(address).map((guard) => guard.equals(INTACT.subarray(0, guard.length)));
  const side = before ? "past the end" : "before the start";
  invariant(before && after, `Something wrote ${side} of an allocation of ${guardedBytes(address)} bytes`);
  scramble(address, FREED);
}

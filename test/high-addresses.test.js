// An address past 2 GiB is negative as a 32-bit integer. This replays the SQL tests with all their memory up there,
// and between guard bytes.
import "./support/guarded.js";
import { test } from "node:test";
import internals from "../dist/testing.js";

const { allocate, budgetBytes, openOwner } = internals;
const LOWER_HALF = 2 ** 31;

if (budgetBytes() > 1.25 * LOWER_HALF) {
  // Never touched, so it takes no real memory.
  allocate(openOwner(), LOWER_HALF);
  process.env.MODE = "workers";
  await import("./sql.test.js");
} else {
  test("SQL tests past 2 GiB", { skip: "this machine's memory budget ends below that" });
}

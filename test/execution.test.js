import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { open } from "../dist/index.js";
import internals from "../dist/testing.js";

const { allocate, arena, closeOwner, free, openOwner, totalBytesHeld, touchedBytes } = internals;
const settings = { max_threads: 2 };

async function withDatabase(body) {
  const db = await open(undefined, { settings });
  try {
    await body(db, async (sql, options) => (await db.query(sql, [], { rowMode: "array", ...options })).rows);
  } finally {
    await db.close();
  }
}

test("allocations never overlap, and freed space is used again", () => {
  const steps = fc.array(fc.tuple(fc.integer({ min: 1, max: 50_000 }), fc.nat()), { minLength: 50, maxLength: 300 });
  const property = fc.property(steps, (sizes) => {
    const [held, touched] = [totalBytesHeld(), touchedBytes()];
    const owner = openOwner();
    const live = [];
    for (const [mark, [bytes, pick]] of sizes.entries()) {
      const address = allocate(owner, bytes);
      live.push({ address, view: arena.u8.subarray(address, address + bytes).fill(mark), mark: mark % 256 });
      if (pick % 3 === 0) free(live.splice(pick % live.length, 1)[0].address);
    }
    for (const { view, mark } of live) assert(view[0] === mark && view.at(-1) === mark);
    closeOwner(owner);
    assert.deepEqual([totalBytesHeld(), touchedBytes()], [held, touched]);
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test("an endless query is cancelled by its signal, while others run beside it", () =>
  withDatabase(async (_, rows) => {
    const controller = new AbortController();
    const endless = rows("SELECT sum(number % 7) FROM numbers_mt()", { signal: controller.signal });
    assert.deepEqual(await rows("SELECT count() FROM numbers_mt(3000000) WHERE number % 3 = 0"), [[1_000_000]]);
    controller.abort();
    await assert.rejects(endless, { codeName: "QUERY_WAS_CANCELLED" });
  }));

test("a limit ends lanes that no row reaches", () =>
  withDatabase(async (_, rows) => {
    assert.deepEqual(await rows("SELECT number FROM numbers_mt() WHERE number * 2 = 600000 LIMIT 1"), [[300_000]]);
  }));

test("a slow reader holds back the query", () =>
  withDatabase(async (db) => {
    const held = totalBytesHeld();
    for await (const _ of db.stream("SELECT number FROM numbers_mt()")) {
      await setTimeout(300);
      assert(totalBytesHeld() - held < 32 * 2 ** 20);
      break;
    }
  }));

test("a query's memory is freed after a result, an error, a cancel and a refusal", () =>
  withDatabase(async (db, rows) => {
    const round = async () => {
      await rows("SELECT number % 50000 AS k, count() FROM numbers_mt(1000000) GROUP BY k ORDER BY k LIMIT 1");
      await assert.rejects(rows("SELECT sum(intDiv(1, number - 900000)) FROM numbers_mt(1000000)"), {
        codeName: "ILLEGAL_DIVISION",
      });
      for await (const _ of db.stream("SELECT toString(number) FROM numbers_mt()")) break;
      const tooLarge = rows("SELECT max(repeat(toString(number), 2000)) FROM numbers_mt(1000000)", {
        settings: { max_memory_usage: 1e6 },
      });
      await assert.rejects(tooLarge, { codeName: "MEMORY_LIMIT_EXCEEDED" });
    };
    await round();
    const held = totalBytesHeld();
    await round();
    assert(totalBytesHeld() - held < 16_384);
  }));

test("idle workers do not keep the process alive", () => {
  const program = `
    const { open } = await import(${JSON.stringify(import.meta.resolve("../dist/index.js"))});
    const db = await open(undefined, { settings: { max_threads: 2 } });
    process.stdout.write(await db.text("SELECT count() FROM numbers_mt(2000000) WHERE number % 2 = 0"));`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", program], { timeout: 30_000 });
  assert.equal(String(output), "1000000\n");
});

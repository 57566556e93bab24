// A worker can die at any instruction: with a lock held, a change half made, or a chunk half loaded.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { open } from "../dist/index.js";
import internals from "../dist/testing.js";
import { Random } from "./support/random-sql.js";

const { allocate, arena, closeOwner, emptyCache, openOwner, roots, totalBytesHeld } = internals;
const DEATHS = Number(process.env.DEATHS ?? 6);
const ROWS = 300_000;
const ENDLESS = "SELECT sum(sipHash64(number)) FROM numbers(1e15)";
const died = { codeName: "ABORTED", message: /A worker thread stopped/ };

const workers = new Set();
process.on("worker", (worker) => workers.add(worker.once("exit", () => workers.delete(worker))));

let db;
before(async () => {
  db = await open(undefined, { settings: { max_threads: 2, max_rows_on_caller_thread: 0, log_queries: 0 } });
  await db.exec(
    `CREATE TABLE t ORDER BY n AS SELECT number AS n, concat('s', number % 100000) AS s FROM numbers(${ROWS})`,
  );
  await db.exec("OPTIMIZE TABLE t FINAL");
});
after(() => db.close());

const rowOf = async (sql, settings) => (await db.query(sql, [], { rowMode: "array", settings })).rows[0];
const countStrings = () => rowOf("SELECT count(), sum(c) FROM (SELECT count() AS c FROM t GROUP BY s || 'x')");

test("only the dead worker's query fails, and another worker takes its place", async () => {
  const failing = assert.rejects(rowOf(ENDLESS, { max_threads: 1 }), died);
  const [first] = workers;
  const stream = db.stream("SELECT n FROM t", [], {
    settings: { max_rows_on_caller_thread: ROWS, max_block_size: 999 },
  });
  await stream.next();
  await first.terminate();
  await failing;
  let rows = 1;
  for await (const _ of stream) rows++;
  assert.equal(rows, ROWS);
  assert.deepEqual(await countStrings(), [100_000, ROWS]);
  assert.equal(workers.size, 2);
});

test("an insert whose worker dies adds nothing", async () => {
  const failing = assert.rejects(db.exec("INSERT INTO t SELECT number, 'new' FROM numbers(1e15)"), died);
  await setTimeout(30);
  await Promise.all([...workers].map((worker) => worker.terminate()));
  await failing;
  assert.deepEqual(await countStrings(), [100_000, ROWS]);
});

test("a thread that is blocked on a dead worker's lock takes it over, and undoes the unfinished change", async () => {
  await countStrings();
  const held = totalBytesHeld();
  const [lock, seats, totalHeld] = [roots.allocatorLock / 4, roots.seats / 4, roots.allocator / 4 + 2];
  const exits = [...workers].map((worker) => worker.terminate());
  // As the first worker would leave it: its number in the lock, one entry in the log, and that word changed.
  arena.i32.set([2 * arena.i32[seats + 3], 1, totalHeld, arena.i32[totalHeld]], lock);
  arena.i32[totalHeld] += 1000;
  const owner = openOwner();
  allocate(owner, 100);
  closeOwner(owner);
  assert.equal(totalBytesHeld(), held);
  await Promise.all(exits);
});

test("deaths at random moments leave right answers, and no memory pinned", async () => {
  const random = new Random(Number(process.env.SEED ?? 1));
  const heldAtRest = () => {
    emptyCache();
    return totalBytesHeld();
  };
  await countStrings();
  const held = heldAtRest();
  for (let death = 0; death < DEATHS; death++) {
    await countStrings();
    let isDead = false;
    const keepAsking = async () => {
      while (!isDead) {
        emptyCache();
        await countStrings().then(
          (row) => assert.deepEqual(row, [100_000, ROWS]),
          (error) => assert.match(error.message, died.message),
        );
      }
    };
    const asking = Promise.all([keepAsking(), keepAsking()]);
    await setTimeout(random.between(1, 40));
    await random.pick([...workers]).terminate();
    isDead = true;
    await asking;
  }
  assert.deepEqual(await countStrings(), [100_000, ROWS]);
  // A worker's own small tables stay, since blocks may point into them.
  assert(heldAtRest() - held < DEATHS * 16_384);
});

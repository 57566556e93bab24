import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { crc32 } from "node:zlib";
import { open } from "../dist/index.js";
import { flipByte, partsIn, temporaryFolder } from "./support/folders.js";

const scalar = async (db, sql) => (await db.query(sql, [], { rowMode: "array" })).rows[0][0];

async function withDatabase(folder, body, options) {
  const db = await open(folder, options);
  try {
    return await body(db);
  } finally {
    await db.close();
  }
}

function startWriter(t, script, folder) {
  const library = new URL("../dist/index.js", import.meta.url).href;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, library, folder], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => child.kill("SIGKILL"));
  return child;
}

test("a killed writer loses nothing that it acknowledged, and leaves no lock", async (t) => {
  const folder = temporaryFolder(t);
  const script = `
    const db = await (await import(process.argv[1])).open(process.argv[2]);
    await db.exec("CREATE TABLE t (batch Int32, n Int64) ORDER BY n");
    for (let batch = 0; ; batch++) {
      await db.exec(\`INSERT INTO t SELECT \${batch}, number FROM numbers(\${batch % 2 ? 3 : 5000})\`);
      console.log(batch);
    }`;
  const child = startWriter(t, script, folder);
  const exited = once(child, "exit");
  let acknowledged = -1;
  for await (const line of createInterface(child.stdout)) {
    acknowledged = Number(line);
    if (acknowledged !== 10) continue;
    await assert.rejects(open(folder), new RegExp(`open for writing by process ${child.pid}`));
    child.kill("SIGKILL");
  }
  await exited;
  assert.ok(acknowledged >= 10);
  const { rows } = await withDatabase(folder, (db) =>
    db.query("SELECT batch, count() AS n FROM t GROUP BY batch ORDER BY batch"),
  );
  assert.ok(rows.length > acknowledged);
  assert.deepEqual(
    rows,
    rows.map((_, batch) => ({ batch, n: batch % 2 ? 3 : 5000 })),
  );
});

test("a reader sees only whole commits while another process writes, merges and is killed", async (t) => {
  const folder = temporaryFolder(t);
  await withDatabase(folder, (db) => db.exec("CREATE TABLE t (batch Int32, n Int64, v Int32) ORDER BY n"));
  const script = `
    const db = await (await import(process.argv[1])).open(process.argv[2]);
    for (let batch = 0; ; batch++) {
      await db.exec(\`INSERT INTO t SELECT \${batch}, number, 0 FROM numbers(1000)\`);
      if (batch % 3 === 0) await db.exec("UPDATE t SET v = v + 2 * (n % 2) - 1 WHERE n < 500; OPTIMIZE TABLE t FINAL");
    }`;
  const child = startWriter(t, script, folder);
  const exited = once(child, "exit");
  const sql = "SELECT count() AS n, uniqExact(batch) AS batches, coalesce(sum(v), 0) AS balance FROM t";
  let seen = 0;
  const look = async (db) => {
    const [{ n, batches, balance }] = (await db.query(sql)).rows;
    assert.deepEqual([n, balance, batches >= seen], [1000 * batches, 0, true]);
    seen = batches;
  };
  const follow = async (db) => {
    while (seen < 20 && child.exitCode === null) {
      await look(db);
      await withDatabase(folder, look, { readOnly: true });
    }
    child.kill("SIGKILL");
    await exited;
    await look(db);
  };
  await withDatabase(folder, follow, { readOnly: true });
  assert.ok(seen >= 20);
  await withDatabase(folder, look);
});

test("a reader's query outlasts the parts that the writer removes", async (t) => {
  const folder = temporaryFolder(t);
  await withDatabase(folder, async (writer) => {
    await writer.exec(
      "CREATE TABLE t AS SELECT number AS n FROM numbers(200000) SETTINGS max_insert_part_rows = 70000",
    );
    const read = async (reader) => {
      let sum = 0;
      for await (const { n } of reader.stream("SELECT n FROM t", [], { settings: { max_threads: 1 } })) {
        if (sum === 0 && n > 0) {
          await writer.exec("TRUNCATE TABLE t");
          assert.deepEqual([partsIn(folder), await scalar(reader, "SELECT count() FROM t")], [[], 0]);
        }
        sum += n;
      }
      return sum;
    };
    assert.equal(await withDatabase(folder, read, { readOnly: true }), (200_000 * 199_999) / 2);
  });
});

test("of writers that race for a folder with a long path, one wins", async (t) => {
  const folder = join(temporaryFolder(t), "long".repeat(40));
  for (let round = 0; round < 3; round++) {
    const attempts = await Promise.allSettled([1, 2, 3, 4].map(() => open(folder)));
    const winners = attempts.filter(({ status }) => status === "fulfilled");
    assert.equal(winners.length, 1);
    await winners[0].value.close();
  }
});

test("a closed database can be copied, and opened read-only beside a writer", async (t) => {
  const [folder, copy] = [temporaryFolder(t), temporaryFolder(t)];
  await withDatabase(folder, (db) => db.exec("CREATE TABLE t AS SELECT number AS n FROM numbers(10000)"));
  cpSync(folder, copy, { recursive: true });
  const read = async (db) => {
    assert.equal(await scalar(db, "SELECT sum(n) FROM t"), 49_995_000);
    await assert.rejects(db.exec("INSERT INTO t VALUES (1)"), { codeName: "READONLY" });
  };
  await withDatabase(copy, () => withDatabase(copy, read, { readOnly: true }));
});

test("a failed insert leaves no rows and no files, and a dropped table no files", async (t) => {
  const folder = temporaryFolder(t);
  await withDatabase(folder, async (db) => {
    await db.exec("CREATE TABLE t (n Int64)");
    const failing = "INSERT INTO t SELECT intDiv(1, 300000 - number) FROM numbers(400000)";
    await assert.rejects(db.exec(failing, [], { settings: { max_insert_part_rows: 1000 } }), {
      codeName: "ILLEGAL_DIVISION",
    });
    assert.equal(await scalar(db, "SELECT count() FROM t"), 0);
    assert.deepEqual(partsIn(folder), []);
    await db.exec("INSERT INTO t SELECT number FROM numbers(10000)");
    assert.equal(partsIn(folder).length, 1);
    await db.exec("DROP TABLE t");
    assert.deepEqual(partsIn(folder), []);
  });
});

test("a query keeps its snapshot while the table is replaced", async (t) => {
  for (const folder of [temporaryFolder(t), undefined]) {
    await withDatabase(folder, async (db) => {
      await db.exec("CREATE TABLE t AS SELECT number AS n FROM numbers(200000) SETTINGS max_insert_part_rows = 10000");
      let sum = 0;
      for await (const { n } of db.stream("SELECT n FROM t", [], { settings: { max_block_size: 1000 } })) {
        if (sum === 0 && n > 0) await db.exec("CREATE OR REPLACE TABLE t AS SELECT 1 AS n FROM numbers(200000)");
        sum += n;
      }
      assert.equal(sum, (200_000 * 199_999) / 2);
    });
  }
});

test("many small inserts at once all last, through parts and checkpoints", async (t) => {
  const folder = temporaryFolder(t);
  await withDatabase(folder, async (db) => {
    await db.exec("CREATE TABLE t (n Int32, padding String) ORDER BY n");
    const write = async (_, first) => {
      for (let n = first; n < 6000; n += 50) await db.exec("INSERT INTO t VALUES (?, ?)", [n, "x".repeat(400)]);
    };
    await Promise.all(Array.from({ length: 50 }, write));
  });
  assert.ok(partsIn(folder).length > 0);
  assert.ok(readFileSync(join(folder, "manifest")).length < 6000 * 400);
  const { rows } = await withDatabase(folder, (db) =>
    db.query("SELECT count() AS count, count(DISTINCT n) AS kinds FROM t"),
  );
  assert.deepEqual(rows, [{ count: 6000, kinds: 6000 }]);
});

test("damage to a part is an error that names it, and other tables go on", async (t) => {
  const folder = temporaryFolder(t);
  await withDatabase(folder, (db) => db.exec("CREATE TABLE t AS SELECT number * number AS n FROM numbers(10000)"));
  const [part] = partsIn(folder);
  await withDatabase(folder, (db) => db.exec("CREATE TABLE other AS SELECT number AS n FROM numbers(10000)"));
  for (const offset of [2, -1, -6, -10, -14, -30]) {
    flipByte(join(folder, part), offset);
    await withDatabase(folder, async (db) => {
      await assert.rejects(db.query("SELECT sum(n) FROM t"), ({ message }) => message.includes(part));
      assert.equal(await scalar(db, "SELECT sum(n) FROM other"), 49_995_000);
    });
    flipByte(join(folder, part), offset);
  }
});

test("a torn end of the manifest is dropped, but damage and newer formats are refused", async (t) => {
  const folder = temporaryFolder(t);
  const manifest = join(folder, "manifest");
  await withDatabase(folder, (db) => db.exec("CREATE TABLE t (s String); INSERT INTO t VALUES ('kept')"));
  appendFileSync(manifest, '12345678 [{"kind":"addRows","table":1,"rows":[["to');
  await withDatabase(folder, (db) => db.exec("INSERT INTO t VALUES ('later')"));
  assert.equal(await withDatabase(folder, (db) => db.text("SELECT s FROM t ORDER BY s")), "kept\nlater\n");

  const intact = readFileSync(manifest, "utf8");
  writeFileSync(manifest, intact.replace("later", "latex"));
  await assert.rejects(open(folder), { codeName: "CORRUPTED_DATA" });

  const header = '{"format":"glasshouse","version":999}';
  writeFileSync(manifest, intact.replace(/.*/, `${crc32(header).toString(16).padStart(8, "0")} ${header}`));
  await assert.rejects(open(folder), { codeName: "UNKNOWN_FORMAT_VERSION" });
});

// Writes test/fixtures/format-N, a database in the current format N. Later versions must go on reading it, so once N
// has been released its folder is never made again.

import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { open } from "../dist/index.js";

const SQL = `
  SYSTEM STOP MERGES;
  CREATE DATABASE kept;
  CREATE TABLE kept.rows (
    id Int64 PRIMARY KEY, run UInt8, scattered Int32, price Float64, noise Float64, exact Decimal(18, 3), day Date,
    kind String, sentence String, maybe Nullable(Int16), list Array(Int32), pair Tuple(Int32, String),
    INDEX kinds kind TYPE set(10), INDEX words sentence TYPE tokenbf_v1(512, 2, 0)
  ) PARTITION BY intDiv(id, 1500) ORDER BY id SETTINGS index_granularity = 256;
  CREATE INDEX by_scattered ON kept.rows (scattered);
  CREATE TABLE kept.totals (kind String, n Int64) ENGINE = SummingMergeTree ORDER BY kind;
  CREATE MATERIALIZED VIEW kept.feed TO kept.totals AS SELECT kind, count() AS n FROM kept.rows GROUP BY kind;
  CREATE VIEW kept.source AS
    SELECT n, intDiv(n, 100), n * 7919 % 2003, n * 0.25, sqrt(n), n * 0.125, toDate('2020-01-01') + n % 300,
           concat('kind ', n % 3), concat('the row w', n, ' of many'), if(n % 4 = 0, NULL, n), range(n % 3), (n, 'p')
    FROM (SELECT toInt32(number) AS n FROM numbers(2000));
  INSERT INTO kept.rows SELECT * FROM kept.source LIMIT 1990;
  INSERT INTO kept.rows SELECT * FROM kept.source OFFSET 1990;
  DELETE FROM kept.rows WHERE id % 100 = 7;
  ALTER TABLE kept.rows ADD COLUMN added Int32 DEFAULT 42;
  CREATE FUNCTION twice AS (x) -> 2 * x;
  CREATE USER ada;
  GRANT SELECT ON kept.rows TO ada;`;

const folder = mkdtempSync(join(tmpdir(), "glasshouse-fixture-"));
const db = await open(folder, { settings: { max_threads: 1, log_queries: 0 } });
await db.exec(SQL);
await db.close();

const [, version] = /"version":(\d+)/.exec(readFileSync(join(folder, "manifest"), "utf8"));
const target = join(import.meta.dirname, `../test/fixtures/format-${version}`);
rmSync(target, { recursive: true, force: true });
cpSync(folder, target, { recursive: true, filter: (path) => !basename(path).startsWith("lock") });
rmSync(folder, { recursive: true });

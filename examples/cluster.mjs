// Starts three shards on this machine, moves a table onto them and queries it. The shards are Glasshouse servers, so
// nothing need be installed; with the addresses of PostgreSQL, MySQL or ClickHouse the statements are the same.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { serve } from "../dist/index.js";

const password = randomUUID();
const start = () => serve({ httpPort: 0, pgPort: false, password });
const [front, ...shards] = await Promise.all([start(), start(), start(), start()]);
const db = front.connect();

async function show(sql) {
  console.log(`\n> ${sql.replaceAll(password, "…")}`);
  process.stdout.write(await db.text(sql, [], { format: sql.startsWith("EXPLAIN") ? "TSVRaw" : "PrettyCompact" }));
}

const addresses = shards.map(({ httpPort }) => `SHARD ('http://default:${password}@127.0.0.1:${httpPort}')`);
await show(`CREATE CLUSTER c\n    ${addresses.join(",\n    ")}`);
await show(`CREATE TABLE orders AS
    SELECT number AS id, ['new', 'paid', 'sent'][number % 3 + 1] AS status, number % 500 AS total FROM numbers(30000)`);
await show("CREATE TABLE sharded ON CLUSTER c ENGINE = Distributed(c, default, orders, id) AS SELECT * FROM orders");
await show("EXCHANGE TABLES orders AND sharded");
await show("DROP TABLE sharded");
await show("SELECT status, count(), avg(total) FROM orders GROUP BY status ORDER BY status");
await show("EXPLAIN MAPPING FOR SELECT status, count() FROM orders GROUP BY status");
await show("EXPLAIN SELECT * FROM orders WHERE id = 42");

if (process.stdin.isTTY) {
  console.log(`\nThe workbench is at ${front.url}, with the password ${password}. Press Enter to stop.`);
  await once(process.stdin, "data");
  process.stdin.destroy();
}
await db.close();
await Promise.all([front, ...shards].map((server) => server.close()));

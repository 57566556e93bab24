import assert from "node:assert/strict";
import { test } from "node:test";
import { tableFromArrays, tableFromIPC, tableToIPC } from "@uwdata/flechette";
import { open } from "../dist/index.js";
import { PASSWORD, startServer } from "./support/server.js";

async function throughServer(context) {
  const server = await startServer({ pgPort: false });
  context.after(() => server.close());
  return open(server.url.replace("//", `//default:${encodeURIComponent(PASSWORD)}@`));
}

for (const [place, connect] of Object.entries({ "in the process": () => open(), "through a server": throughServer })) {
  test(`Arrow goes in and comes out ${place}`, async (context) => {
    const db = await connect(context);
    await db.exec('CREATE TABLE "my pets" (name TEXT, age INTEGER, legs INTEGER DEFAULT 4)');
    const pets = tableFromArrays({ age: [3, null], name: ["Rex", "Żółw"] });
    for (const format of ["stream", "file"]) {
      assert.equal((await db.insert('"my pets"', tableToIPC(pets, { format }))).rowsWritten, 2);
    }
    const bytes = await db.arrow('SELECT 1; SELECT DISTINCT * FROM "my pets" WHERE legs = ? ORDER BY name', [4]);
    assert.deepEqual(tableFromIPC(bytes).toArray(), [
      { name: "Rex", age: 3, legs: 4 },
      { name: "Żółw", age: null, legs: 4 },
    ]);
    assert.equal(tableFromIPC(await db.arrow("SELECT number FROM numbers(300000)")).at(299_999).number, 299_999);
    await assert.rejects(db.insert('"my pets"', Buffer.from("name,age\nRex,3\n")), /Arrow/);
    await assert.rejects(db.insert('"my pets"; DROP TABLE "my pets"', bytes), { codeName: "SYNTAX_ERROR" });
    await db.close();
  });
}

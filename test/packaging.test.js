// The package must work without what makes it start quickly: under another Node, and inside a user's bundle.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const folder = mkdtempSync(join(tmpdir(), "glasshouse-packaging-"));
symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
after(() => rmSync(folder, { recursive: true }));

const ON_WORKERS = "SELECT sum(number) FROM numbers(1000) SETTINGS max_rows_on_caller_thread = 0";
const output = (...args) => execFileSync(process.execPath, args, { encoding: "utf8" });

test("the build leaves bytecode, and the command runs without it too", () => {
  assert.equal(readdirSync(join(root, "dist")).filter((name) => name.endsWith(".bin")).length, 1);
  cpSync(join(root, "dist/cli.js"), join(folder, "cli.mjs"));
  cpSync(join(root, "dist/glasshouse.cjs"), join(folder, "glasshouse.cjs"));
  assert.equal(output(join(folder, "cli.mjs"), "-q", ON_WORKERS), "499500\n");
});

test("the library runs its workers from inside a user's bundle", async () => {
  const [source, bundle] = [join(folder, "app.mjs"), join(folder, "bundled", "app.cjs")];
  const library = JSON.stringify(join(root, "dist/index.js"));
  writeFileSync(
    source,
    `import { open } from ${library}; open().then((db) => db.text("${ON_WORKERS}")).then(console.log)`,
  );
  const options = { bundle: true, platform: "node", packages: "external", logLevel: "error" };
  await build({ ...options, entryPoints: [source], outfile: bundle });
  assert.equal(output(bundle), "499500\n\n");
});

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

const source = join(import.meta.dirname, "../src");

// Kernels are cached by key, so one would run in place of another that had its name and the same forms of vectors.
test("no two kernels have the same name", () => {
  const names = readdirSync(source, { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .flatMap((file) => [
      ...readFileSync(join(source, file), "utf8").matchAll(/Kernel\S*\(\{\s*key: ["`]([\w.-]+)["` ]/g),
    ])
    .map(([, name]) => name);
  assert(names.length > 100);
  assert.deepEqual(
    names.filter((name, i) => names.indexOf(name) !== i),
    [],
  );
});

// Fails if a source file imports from a layer above its own.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const layers = [
  ["index.ts", "testing.ts", "program.ts"],
  ["library.ts", "library.js", "internals.ts", "internals.js", "cli", "client", "server", "workbench"],
  ["engine"],
  ["explain"],
  ["pipeline"],
  ["planner"],
  ["analyzer"],
  ["catalog", "access"],
  ["storage", "remote", "formats"],
  ["expressions"],
  ["functions"],
  ["kernels"],
  ["columns"],
  ["sql", "types", "common"],
];

const source = join(import.meta.dirname, "../src");
const depthOf = (file) => layers.findIndex((names) => names.includes(file.split(sep)[0]));
const problems = [];

for (const file of readdirSync(source, { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  if (depthOf(file) < 0) problems.push(`src/${file} is in no layer`);
  for (const [, path] of readFileSync(join(source, file), "utf8").matchAll(/(?:from |import\(?\s*)"(\.[^"]+)"/g)) {
    const target = relative(source, join(source, dirname(file), path));
    if (!target.startsWith("..") && depthOf(target) < depthOf(file))
      problems.push(`src/${file} imports src/${target}, which is above it`);
  }
}

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;

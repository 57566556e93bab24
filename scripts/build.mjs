// Bundles the library and the command into dist/. With --types it also writes the type declarations.

import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const zstdFolder = dirname(createRequire(import.meta.url).resolve("@bokuweb/zstd-wasm"));

// V8 clones for a spread that starts an object. Adding a property to the clone then takes over a microsecond and gives
// it a hidden class of its own, which slows all code that reads it. After an empty spread it copies in the usual way.
const plainSpreads = {
  name: "plain-spreads",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(/\{(\s+)(?=\.\.\.[\w(])/g, "{$1...null, "),
      loader: "ts",
    }));
  },
};

const shared = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node20.19",
  logLevel: "warning",
  // The library's own entry point reads its binary from a file, asynchronously, which a worker's lane cannot wait for.
  alias: {
    "glasshouse:zstd-loader": join(zstdFolder, "zstd.js"),
    "glasshouse:zstd-binary": join(zstdFolder, "zstd.wasm"),
  },
  loader: { ".wasm": "binary" },
};

/** The text of one script with all that it imports. */
async function scriptOf(entry) {
  const options = { format: "cjs", write: false, minifyWhitespace: true, plugins: [plainSpreads] };
  return (await build({ ...shared, ...options, entryPoints: [entry] })).outputFiles[0].text;
}

const [worker, workerLauncher, keepBytecode] = await Promise.all(
  ["src/pipeline/runtime/worker.ts", "src/pipeline/runtime/worker-launcher.ts", "scripts/keep-bytecode.js"].map(
    scriptOf,
  ),
);

const workbench = await build({
  ...shared,
  platform: "browser",
  target: "es2023",
  entryPoints: ["src/workbench/main.tsx", "src/workbench/styles/index.css"],
  outdir: "workbench",
  format: "esm",
  write: false,
  minify: true,
  legalComments: "eof",
});
const [script, style] = workbench.outputFiles.map(({ text }) => text);

// Files beside the code break under test runners and in users' bundles, so the worker and the page travel as strings.
const embedding = (workerSource) => ({
  name: "embedding",
  setup(bundler) {
    const embedded = {
      "worker-source": { contents: workerSource, loader: "text" },
      "worker-launcher": { contents: workerLauncher, loader: "text" },
      workbench: { contents: JSON.stringify({ script, style }), loader: "json" },
    };
    bundler.onResolve({ filter: /^glasshouse:(worker-\w+|workbench)$/ }, ({ path }) => ({
      path: path.split(":")[1],
      namespace: "glasshouse",
    }));
    bundler.onLoad({ filter: /./, namespace: "glasshouse" }, ({ path }) => embedded[path]);
  },
});

// Code that cannot wait for `import()` loads these with `require`, which only works from inside the bundle.
const loadedSynchronously = ["re2js", "hyparquet"];
// Of these we use inner modules, which only the locked versions are known to have.
const usedInPart = ["@uwdata/flechette", "hyparquet-writer"];
const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const external = Object.keys(dependencies).filter((name) => ![...loadedSynchronously, ...usedInPart].includes(name));

rmSync(join(root, "dist"), { recursive: true, force: true });
// Every start of the command needs the first, and the second cannot be loaded with `require` everywhere.
const inProgram = ["commander", "string-width"];
await Promise.all([
  build({
    ...shared,
    entryPoints: { index: "src/index.ts", testing: "src/testing.ts" },
    outdir: "dist",
    format: "esm",
    splitting: true,
    external,
    plugins: [embedding(worker), plainSpreads],
  }),
  build({
    ...shared,
    entryPoints: ["src/program.ts"],
    outfile: "dist/glasshouse.cjs",
    format: "cjs",
    minifyWhitespace: true,
    lineLimit: 200,
    // A script from bytecode cannot use `import()`.
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "programUrl" },
    // Run as a script it gives its function. Wrapping it when it is loaded would copy all of it in each thread.
    banner: {
      js: `((main) => (this === globalThis ? main : main(module, require, __filename)))((module, require, __filename) => {
        "use strict"; const programUrl = require("node:url").pathToFileURL(__filename).href;`,
    },
    footer: { js: "});" },
    external: external.filter((name) => !inProgram.includes(name)),
    plugins: [embedding(workerLauncher), plainSpreads],
  }),
  build({ ...shared, entryPoints: ["src/cli/launcher.ts"], outfile: "dist/cli.js", format: "esm" }),
]);
// esbuild leaves regular expressions as they are, and one wide character would double the size of the script in memory.
const program = join(root, "dist/glasshouse.cjs");
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
writeFileSync(program, readFileSync(program, "utf8").replace(/[\u0080-\uffff]/g, escaped));
const command = join(root, "dist/cli.js");
chmodSync(command, 0o755);

// Without bytecode everything still works, so a failure here is left for the tests to report.
spawnSync(process.execPath, ["--input-type=commonjs", "-", pathToFileURL(command).href], {
  input: keepBytecode,
  stdio: ["pipe", "ignore", "inherit"],
});

if (process.argv.includes("--types")) {
  const compiler = join(root, "node_modules/typescript/bin/tsc");
  const flags = ["--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"];
  execFileSync(process.execPath, [compiler, ...flags], { cwd: root, stdio: "inherit" });
}

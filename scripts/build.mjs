// Bundles the library and the command into dist/. With --types it also writes the type declarations.

import { execFileSync } from "node:child_process";
import { chmodSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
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

const worker = await build({
  ...shared,
  entryPoints: ["src/pipeline/runtime/worker.ts"],
  format: "cjs",
  write: false,
  minifyWhitespace: true,
  plugins: [plainSpreads],
});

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
const embedded = {
  "glasshouse:worker-source": { contents: worker.outputFiles[0].text, loader: "text" },
  "glasshouse:workbench": { contents: JSON.stringify({ script, style }), loader: "json" },
};
const embedding = {
  name: "embedding",
  setup(bundler) {
    bundler.onResolve({ filter: /^glasshouse:(worker-source|workbench)$/ }, ({ path }) => ({
      path: path.split(":")[1],
      namespace: "glasshouse",
    }));
    bundler.onLoad({ filter: /./, namespace: "glasshouse" }, ({ path }) => embedded[`glasshouse:${path}`]);
  },
};

// Code that cannot wait for `import()` loads these with `require`, which only works from inside the bundle.
const loadedSynchronously = ["re2js", "hyparquet"];
// Of these we use inner modules, which only the locked versions are known to have.
const usedInPart = ["@uwdata/flechette", "hyparquet-writer"];
const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const external = Object.keys(dependencies).filter((name) => ![...loadedSynchronously, ...usedInPart].includes(name));

rmSync(join(root, "dist"), { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: { index: "src/index.ts", cli: "src/cli/main.ts", testing: "src/testing.ts" },
  outdir: "dist",
  format: "esm",
  splitting: true,
  external,
  plugins: [embedding, plainSpreads],
});
chmodSync(join(root, "dist/cli.js"), 0o755);

if (process.argv.includes("--types")) {
  const compiler = join(root, "node_modules/typescript/bin/tsc");
  const flags = ["--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"];
  execFileSync(process.execPath, [compiler, ...flags], { cwd: root, stdio: "inherit" });
}

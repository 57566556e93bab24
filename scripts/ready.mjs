// Makes a fresh clone runnable: installs the dependencies if any is missing, then builds.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const { dependencies, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const isInstalled = (name) => existsSync(join(root, "node_modules", name));

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", { cwd: root, stdio: "inherit" });
}
await import("./build.mjs");

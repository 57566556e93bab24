import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dataFiles } from "./data.js";
import { Engine } from "./engine.js";

export function bytesIn(folder) {
  const entries = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}

const loadedNow = new Set();

/** An engine with the generator's tables in it, and the figures of the load if that happened now. */
export async function prepare(name, generator, options) {
  const tables = await dataFiles(options.cache, generator, options.scale);
  const checkout = createHash("sha256")
    .update(import.meta.dirname)
    .digest("hex")
    .slice(0, 8);
  const form = options.inPlace ? "-views" : "";
  const folder = join(options.cache, "databases", checkout, `${name}-${generator}-${options.scale}${form}`);
  const complete = `${folder}.loaded`;
  const engine = new Engine({ name, folder, threads: options.threads, settings: options.set });
  if (loadedNow.has(folder) || (options.reuse && existsSync(complete))) return { engine, diskBytes: bytesIn(folder) };
  for (const path of [complete, folder]) rmSync(path, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const loadMs = await engine.ask("load", { tables, inPlace: options.inPlace });
  const loadPeakBytes = await engine.close();
  writeFileSync(complete, "");
  loadedNow.add(folder);
  return { engine, loadMs, loadPeakBytes, diskBytes: bytesIn(folder) };
}

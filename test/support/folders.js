import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A new folder that is removed when the test ends. */
export function temporaryFolder(context) {
  const folder = mkdtempSync(join(tmpdir(), "glasshouse-test-"));
  context.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const partsIn = (folder) => readdirSync(folder).filter((name) => name.endsWith(".part"));

/** A negative offset counts from the end. Doing it again undoes it. */
export function flipByte(path, offset) {
  const bytes = readFileSync(path);
  bytes[offset < 0 ? bytes.length + offset : offset] ^= 0x10;
  writeFileSync(path, bytes);
}

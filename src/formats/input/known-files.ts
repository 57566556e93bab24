/** What is remembered of the files that statements have read, for as long as each stays unchanged. */
import { open } from "node:fs/promises";
import { failToOpen, type Source } from "./source.js";

/** `weight` is the size of the bytes that `layout` was parsed from. */
type Known<Layout> = Readonly<{ version: string; layout: Layout; weight: number }>;

const MOST_WEIGHT = 8 * 2 ** 20;
/** A file's times move in steps, so for this long it could change again and keep them. */
const SETTLING_MS = { wholeSeconds: 2500, finer: 50 };

/** Differs whenever the content may. The file is opened, since that makes a network file system look again. */
async function versionOf(source: Source & { path: string }): Promise<string | undefined> {
  const file = await open(source.path).catch((cause) => failToOpen(source.name, cause));
  const { dev, ino, size, mtimeMs, ctimeMs } = await file.stat().finally(() => file.close());
  const changedAt = Math.max(mtimeMs, ctimeMs);
  const hasSettled = Date.now() - changedAt > SETTLING_MS[changedAt % 1000 === 0 ? "wholeSeconds" : "finer"];
  return hasSettled && size === source.size ? `${dev} ${ino} ${size} ${mtimeMs} ${ctimeMs}` : undefined;
}

/** The layouts of one format's files. One that is given twice is the same object, and stands for the same content. */
export class KnownFiles<Layout> {
  /** By path, the latest used last. */
  private readonly files = new Map<string, Known<Layout>>();
  private weight = 0;

  async layoutOf(
    source: Source,
    read: () => Promise<{ layout: Layout; weight: number }>,
  ): Promise<{ layout: Layout; wasKnown: boolean }> {
    const version = "path" in source ? await versionOf(source) : undefined;
    if (version === undefined || !("path" in source)) return { layout: (await read()).layout, wasKnown: false };
    const earlier = this.files.get(source.path);
    const known = earlier?.version === version ? earlier : { ...(await read()), version };
    this.forget(source.path);
    this.files.set(source.path, known);
    this.weight += known.weight;
    for (const oldest of this.files.keys()) {
      if (this.weight <= MOST_WEIGHT) break;
      this.forget(oldest);
    }
    return { layout: known.layout, wasKnown: known === earlier };
  }

  private forget(path: string): void {
    this.weight -= this.files.get(path)?.weight ?? 0;
    this.files.delete(path);
  }
}

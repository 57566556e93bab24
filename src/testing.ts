/** The internals of the same copy of the engine that `index.ts` runs. The package does not export them. */
import { programForLibrary } from "./common/program.js";

type Internals = typeof import("./internals.js");

export default (programForLibrary(import.meta.url)?.internals() ?? (await import("./internals.js"))) as Internals;

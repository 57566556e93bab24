/** The entry point of the program; see `common/program.ts`. Each part is initialized only when it is run. */
import type { Program } from "./common/program.js";

export const runCommand: Program["runCommand"] = async (argv) => (await import("./cli/main.js")).main(argv);

export const runWorker: Program["runWorker"] = () => void require("./pipeline/runtime/worker.js");

export const library: Program["library"] = () => require("./library.js");

export const internals: Program["internals"] = () => require("./internals.js");

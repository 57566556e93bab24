/** The entry point of a worker thread that has the program beside it. */
import { packageLocation } from "../../common/library.js";
import { loadProgram } from "../../common/program.js";

loadProgram(packageLocation()).runWorker();

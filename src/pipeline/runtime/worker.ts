/** The entry point of a worker thread. The build bundles it into a string, so that it needs no file at run time. */
import { parentPort } from "node:worker_threads";
import { errorToRecord, present } from "../../common/errors.js";
import "../build.js";
import type { LaneOrder } from "./lane.js";
import { setHasPeers } from "./progress.js";
import { runLaneHere } from "./scheduler.js";

const port = present(parentPort, "parent port");
setHasPeers(true);

port.on("message", async ({ id, order }: { id: number; order: LaneOrder }) => {
  const report = await runLaneHere(order);
  try {
    port.postMessage({ id, report });
  } catch (error) {
    port.postMessage({ id, report: { ...report, result: undefined, error: errorToRecord(error) } });
  }
});
port.on("messageerror", (error) => {
  throw error;
});

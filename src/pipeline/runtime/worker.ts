/** The entry point of a worker thread. The build bundles it into a string, so that it needs no file at run time. */
import { parentPort } from "node:worker_threads";
import { lightBeacons } from "../../columns/threads.js";
import { errorToRecord, present } from "../../common/errors.js";
import type { Settings } from "../../common/settings.js";
import "../build.js";
import type { LaneMessage } from "./pool.js";
import { setHasPeers } from "./progress.js";
import { runLaneHere } from "./scheduler.js";

const port = present(parentPort, "parent port");
setHasPeers(true);
lightBeacons();

let latestSettings: Settings | undefined;

port.on("message", async ({ id, order, settings }: LaneMessage) => {
  latestSettings = settings ?? latestSettings;
  const report = await runLaneHere({ ...order, settings: present(latestSettings, "settings") });
  try {
    port.postMessage({ id, report });
  } catch (error) {
    port.postMessage({ id, report: { ...report, result: undefined, error: errorToRecord(error) } });
  }
});
port.on("messageerror", (error) => {
  throw error;
});

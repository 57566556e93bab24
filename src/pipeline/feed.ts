/** Brings the blocks of a scan that come from the network, on the caller's thread, to the lane that reads them. */
import type { Feed } from "../catalog/table.js";
import { Region } from "../columns/region.js";
import { packBlock } from "../kernels/parcel.js";
import type { DataType } from "../types/data-type.js";
import type { Setup } from "./graph.js";
import { endWriting, openQueue, type Queue, send } from "./queue.js";

export type Inbox = Readonly<{ queue: Queue; types: readonly DataType[] }>;

/** The queue ends only after the last row, so a feed that fails never looks like a short one. */
export function openFeed(feed: Feed, setup: Setup): Inbox {
  const { owner, settings, snapshots } = setup;
  const queue = openQueue(setup.region, 1);
  setup.alongside(async (signal) => {
    const scratch = Region.open(owner);
    await feed.run({ settings, signal, snapshots }, (batch) => {
      scratch.reset();
      return send(queue, packBlock(batch(scratch), owner, scratch), setup);
    });
    scratch.release();
    endWriting(queue);
  });
  return { queue, types: feed.types };
}

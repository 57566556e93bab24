import { setImmediate as nextTurn } from "node:timers/promises";
import type { StoredTable } from "../../catalog/stored-table.js";
import type { Owner } from "../../columns/allocator.js";
import { uniqueId } from "../../columns/arena.js";
import { Region } from "../../columns/region.js";
import type { Block } from "../../columns/vector.js";
import type { KeyedRows } from "../../kernels/join/keyed-rows.js";
import { ChunkCollector } from "../../kernels/row-store.js";
import { type BuildShape, indexRows, placeRows, planBuild } from "../../pipeline/join/build.js";
import { parseQuery } from "../../sql/parser.js";
import type { StatementContext } from "../context.js";
import { runQuery } from "../planning.js";
import type { DictionaryOptions } from "./engine.js";

/** Runs a dictionary's queries, and indexes their rows as a join would, in memory that belongs to `owner`. */
export async function loadRows(
  table: StoredTable,
  options: DictionaryOptions,
  owner: Owner,
  context: StatementContext,
): Promise<KeyedRows> {
  const { keys, parent, conventions } = options;
  const { columns } = table.definition;
  const [lasting, scratch] = [Region.open(owner), Region.open(owner)];
  const collect = async (sql: string): Promise<Block[]> => {
    const collector = new ChunkCollector(scratch, lasting, [...columns.keys()]);
    for await (const block of (await runQuery(parseQuery(sql, conventions), context)).blocks) collector.add(block);
    return collector.chunks;
  };
  const [defaults] = await collect(options.defaultsSql);
  const shape: BuildShape = {
    types: columns.map(({ type }) => type),
    payload: columns.length,
    keys,
    nullSafe: keys.map(() => false),
    purpose: "rows",
    filler: "defaults",
    filtered: [],
    bounds: [],
    notesNulls: false,
    canSpill: false,
    lanes: 1,
  };
  const plan = planBuild(shape, await collect(options.rowsSql), lasting, defaults);
  for (const steps of [placeRows(plan, scratch), indexRows(plan, 0, scratch)]) {
    while (!steps.next().done) await nextTurn();
  }
  scratch.release();
  lasting.freeBuffer(plan.words);
  const all = columns.map(({ name, type }, i) => ({
    name,
    type,
    vector: plan.placement.block.columns[i],
    id: uniqueId(),
  }));
  return {
    id: uniqueId(),
    name: table.name,
    rows: plan.rows,
    index: plan.index,
    keys: keys.map((key) => all[key]),
    attributes: all.filter((_, i) => !keys.includes(i)),
    parent: parent === undefined ? undefined : all[parent],
  };
}

import { arena, NONE } from "../../../columns/arena.js";
import type { Region } from "../../../columns/region.js";
import { changeVector, makeVector, type Vector } from "../../../columns/vector.js";
import { ColumnBuilder } from "../../../kernels/column-builder.js";
import { flatten, writeSequence } from "../../../kernels/vectors.js";
import { expect } from "../../binary/damage.js";
import type { LeafReader } from "./column.js";
import { type Leaf, leavesOf, type SchemaNode } from "./plan.js";

const { u8, u32 } = arena;

type Entries = Readonly<{ values: Vector; definitions: Uint8Array; repetitions: Uint8Array }>;

function readEntries(reader: LeafReader, leaf: Leaf, region: Region): Entries {
  const values = new ColumnBuilder(leaf.type, region);
  const [definitions, repetitions]: Uint8Array[][] = [[], []];
  while (reader.hasPages) {
    const page = reader.nextPage();
    const levels = (at: number, usual: number): Uint8Array =>
      at ? u8.slice(at, at + page.entries) : new Uint8Array(page.entries).fill(usual);
    values.append(page.vector, page.entries);
    definitions.push(levels(page.definitions, leaf.defined));
    repetitions.push(levels(page.repetitions, 0));
  }
  return { values: values.vector(), definitions: Buffer.concat(definitions), repetitions: Buffer.concat(repetitions) };
}

/**
 * A whole row group of a nested column. An entry of any leaf under a node starts one of the node's values if it is
 * defined as far as the list around the node, and repeats no list inside that one.
 */
export function readNested(root: SchemaNode, rows: number, open: (leaf: Leaf) => LeafReader, region: Region): Vector {
  const entries = new Map(leavesOf(root).map((leaf) => [leaf, readEntries(open(leaf), leaf, region)]));

  const assemble = (node: SchemaNode, count: number): Vector => {
    const { type, defined, listed, repeated } = node;
    const found = entries.get(leavesOf(node)[0]);
    expect(found, "a group has no columns");
    const { values, definitions, repetitions } = found;
    const isList = type.kind === "Array" || type.kind === "Map";
    const [data, marks] = [region.allocateRows(count, isList ? 8 : 4), region.allocateRows(count, 1)];
    let [row, items, anyNull] = [-1, 0, 0];
    for (let i = 0, word = data >>> 2; i < definitions.length; i++) {
      if (definitions[i] >= listed && repetitions[i] <= repeated) {
        expect(++row < count, "its nested values do not line up");
        u8[marks + row] = Number(definitions[i] < defined);
        anyNull |= u8[marks + row];
        if (isList) [u32[word + 2 * row], u32[word + 2 * row + 1]] = [items, 0];
        else u32[word + row] = i;
      }
      if (isList && row >= 0 && definitions[i] > defined && repetitions[i] <= repeated + 1) {
        u32[word + 2 * row + 1]++;
        items++;
      }
    }
    expect(row + 1 === count, "its nested values do not line up");
    const nulls = type.nullable && anyNull ? marks : NONE;
    if (!("children" in node))
      return changeVector(flatten(makeVector(type, values.data, { selection: data }), count, region), { nulls });
    if (!isList) writeSequence(data, count);
    return makeVector(type, data, {
      nulls,
      children: node.children.map((child) => assemble(child, isList ? items : count)),
    });
  };
  return assemble(root, rows);
}

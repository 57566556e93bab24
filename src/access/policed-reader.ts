import type { LazyBlock, ReaderContext, TableReader } from "../catalog/reader.js";
import type { ReaderDescriptor } from "../catalog/table.js";
import type { Block } from "../columns/vector.js";
import { asGlasshouseError, fail } from "../common/errors.js";
import { RowFilter, type Selected } from "../expressions/filter.js";
import { copyBlock } from "../kernels/column-builder.js";
import { selectRows } from "../kernels/vectors.js";
import type { PolicedScan } from "./policed-table.js";

export function policedReader(
  { table, inner, columns, conditions, output }: PolicedScan,
  context: ReaderContext,
  open: (descriptor: ReaderDescriptor, context: ReaderContext) => TableReader,
): TableReader {
  const reader = open(inner, { ...context, columns });
  const ids = columns.map(({ id }) => id);
  const filter = new RowFilter(conditions, ids, context);
  const region = context.openRegion();

  function visibleRows(block: Block | LazyBlock): Selected {
    try {
      return filter.select("load" in block ? block : { rows: block.rows, load: (i) => block.columns[i] });
    } catch (error) {
      // Its message may quote a value of a hidden row.
      return fail(asGlasshouseError(error).codeName, `A row policy of ${table} could not be computed`);
    }
  }

  return {
    read() {
      const block = reader.read();
      if (!block) return undefined;
      const { rows, selection } = block.rows > 0 ? visibleRows(block) : { rows: 0, selection: 0 };
      if (rows === 0) return { rows, columns: [] };
      region.reset();
      const loaded = output.map((i) => ("load" in block ? block.load(i) : block.columns[i]));
      // The copy leaves behind the dictionaries, which hold the values of hidden rows too.
      return copyBlock(selection ? selectRows(loaded, selection, rows, region) : { rows, columns: loaded }, region);
    },
    close: () => reader.close?.(),
  };
}

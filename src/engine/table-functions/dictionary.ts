import { BlockTable } from "../../catalog/block-table.js";
import { sliceBlock } from "../../columns/vector.js";
import { dictionaryRows, findDictionary } from "../dictionaries/use.js";
import { type TableFunction, textArgument } from "./definition.js";

export const dictionary: TableFunction = {
  name: "dictionary",
  summary: "`dictionary(name)`: the rows that a dictionary has loaded.",
  arity: [1, 1],
  privilege: undefined,
  async open(call, context) {
    const { syntax, viewDatabase } = call;
    const question = { name: textArgument(call, syntax.args[0]), span: syntax.span, viewDatabase, canWait: true };
    const { columns } = findDictionary(question, context).definition;
    const { name, rows, keys, attributes } = await dictionaryRows(question, context);
    const vectors = columns.flatMap(
      (column) => [...keys, ...attributes].find((own) => own.name === column.name)?.vector ?? [],
    );
    const block = sliceBlock({ rows: rows + 1, columns: vectors }, 1, rows);
    return { kind: "table", name: "dictionary", table: new BlockTable(name, columns, [block], "ReadFromDictionary") };
  },
};

import { columnsFromText } from "../../types/from-syntax.js";
import { type TableFunction, textArgument } from "./definition.js";

export const file: TableFunction = {
  name: "file",
  summary:
    "`file(path [, format [, structure [, compression]]])`: the rows of a file. `'auto'` leaves an argument out.",
  arity: [1, 4],
  privilege: "FILE",
  async open(call, context) {
    const { settings } = call;
    const [path, ...rest] = call.syntax.args.map((argument) => textArgument(call, argument));
    const [format, structure, compression] = rest.map((text) => (text === "auto" ? undefined : text));
    const columns = structure === undefined ? undefined : columnsFromText(structure, settings.semantics);
    const table = await context.files.open({ path: context.filePath(path), format, columns, compression, settings });
    return { kind: "table", name: "file", table };
  },
};

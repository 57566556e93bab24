import type { TableFunctionCall } from "../../analyzer/environment.js";
import { columnsFromText } from "../../types/from-syntax.js";
import { pathInput, textInput } from "../files/inputs.js";
import { writeFile } from "../files/outfile.js";
import type { FileRequest } from "../files/tables.js";
import { type TableFunction, textArgument } from "./definition.js";

/** From the texts of the arguments `format, structure, compression`. `'auto'` leaves one out. */
export function fileOptions(texts: readonly string[], { settings }: TableFunctionCall): Omit<FileRequest, "inputs"> {
  const [format, structure, compression] = texts.map((text) => (text === "auto" ? undefined : text));
  const columns = structure === undefined ? undefined : columnsFromText(structure, settings.semantics);
  return { format, columns, compression, settings };
}

const textsOf = (call: TableFunctionCall): string[] => call.syntax.args.map((argument) => textArgument(call, argument));

export const file: TableFunction = {
  name: "file",
  summary: "`file(path [, format [, structure [, compression]]])`: the rows of files. `'auto'` leaves an argument out.",
  arity: [1, 4],
  privilege: "FILE",
  async open(call, context) {
    const [path, ...rest] = textsOf(call);
    const table = await context.files.open({ inputs: pathInput(path, context), ...fileOptions(rest, call) });
    return { kind: "table", name: "file", table };
  },
  async write(call, rowsAs, context) {
    const [path, ...rest] = textsOf(call);
    const { format, columns, compression } = fileOptions(rest, call);
    const mode = call.settings.engine_file_truncate_on_insert ? "truncate" : "append";
    await writeFile(await rowsAs(columns), { path, format, compression, mode }, context);
  },
};

export const format: TableFunction = {
  name: "format",
  summary: "`format([format, [structure,]] data)`: the rows that a string holds.",
  arity: [1, 3],
  privilege: undefined,
  async open(call, context) {
    const texts = textsOf(call);
    const [name, inputs] = ["format", textInput(texts[texts.length - 1])];
    const table = await context.files.open({ name, inputs, ...fileOptions(texts.slice(0, -1), call) });
    return { kind: "table", name, table };
  },
};

import { fail } from "../../common/errors.js";
import { WebFile } from "../../remote/web-file.js";
import type { FileInput } from "../files/inputs.js";
import { type TableFunction, textArgument } from "./definition.js";
import { fileOptions } from "./file.js";

export const url: TableFunction = {
  name: "url",
  summary: "`url(address [, format [, structure [, compression]]])`: the rows of a file on a web server.",
  arity: [1, 4],
  privilege: "URL",
  async open(call, context) {
    const [address, ...rest] = call.syntax.args.map((argument) => textArgument(call, argument));
    const options = fileOptions(rest, call);
    const file = new WebFile(address, context.signal);
    if (file.hasLogin && context.statement?.kind === "createView") {
      fail("BAD_ARGUMENTS", "A view cannot hold a password, since its text is shown and backed up", {
        span: call.syntax.span,
      });
    }
    const isParquet = /(^|\.)parquet$/i.test(options.format ?? file.name);
    const find = async (): Promise<FileInput[]> => [
      { name: file.name, stream: () => file.stream(), ranges: isParquet ? await file.ranges() : undefined },
    ];
    const table = await context.files.open({ name: "url", inputs: { key: `url ${address}`, find }, ...options });
    return { kind: "table", name: "url", table };
  },
};

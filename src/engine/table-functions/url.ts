import { fail } from "../../common/errors.js";
import { isGlob } from "../../formats/input/glob.js";
import { WebFile } from "../../remote/web-file.js";
import type { FileInput } from "../files/inputs.js";
import { refuseStoredPassword } from "../remote/arguments.js";
import { type TableFunction, textArgument } from "./definition.js";
import { fileOptions } from "./file.js";

async function inputOf(file: WebFile, format: string | undefined): Promise<FileInput> {
  const isParquet = /(^|\.)parquet$/i.test(format ?? file.name);
  return { name: file.name, stream: () => file.stream(), ranges: isParquet ? await file.ranges() : undefined };
}

export const url: TableFunction = {
  name: "url",
  summary: "`url(address [, format [, structure [, compression]]])`: the rows of a file on a web server.",
  arity: [1, 4],
  privilege: "URL",
  async open(call, context) {
    const [address, ...rest] = call.syntax.args.map((argument) => textArgument(call, argument));
    const options = fileOptions(rest, call);
    const file = new WebFile(address, context.signal);
    if (file.hasLogin) refuseStoredPassword(context, call.syntax.span);
    const find = async (): Promise<FileInput[]> => [await inputOf(file, options.format)];
    const table = await context.files.open({ name: "url", inputs: { key: `url ${address}`, find }, ...options });
    return { kind: "table", name: "url", table };
  },
};

const FILES_AT_ONCE = 16;

export const s3: TableFunction = {
  name: "s3",
  summary:
    "`s3(address [, NOSIGN | key, secret [, token]] [, format [, structure [, compression]]])`: the rows of objects in S3.",
  arity: [1, 7],
  privilege: "S3",
  async open(call, context) {
    const { args, span } = call.syntax;
    const isNoSign = (text: string): boolean => text.toUpperCase() === "NOSIGN";
    const [address, ...rest] = args.map((argument) =>
      argument.kind === "identifier" && isNoSign(argument.parts[0].text) ? "NOSIGN" : textArgument(call, argument),
    );
    const [{ inputFormats }, { findObjects }] = await Promise.all([
      import("../../formats/input/index.js"),
      import("../../remote/s3.js"),
    ]);
    const formatAt = rest.findIndex((text) => text === "auto" || inputFormats.has(text));
    const login = rest.splice(0, formatAt < 0 ? rest.length : formatAt);
    if (login.length > 3 || rest.length > 3 || (login.length === 1 && !isNoSign(login[0])))
      fail("BAD_ARGUMENTS", "After its address, s3 takes NOSIGN or a key and its secret, and then a known format", {
        span,
      });
    const [accessKeyId, secretAccessKey, sessionToken] = login;
    const credentials = login.length > 1 ? { accessKeyId, secretAccessKey, sessionToken } : undefined;
    if (credentials) refuseStoredPassword(context, span);
    const options = fileOptions(rest, call);
    const find = async (): Promise<FileInput[]> => {
      const files = await findObjects(address, credentials, context.signal);
      const inputs: FileInput[] = [];
      for (let i = 0; i < files.length; i += FILES_AT_ONCE)
        inputs.push(
          ...(await Promise.all(files.slice(i, i + FILES_AT_ONCE).map((file) => inputOf(file, options.format)))),
        );
      return inputs;
    };
    const inputs = { key: `s3 ${address} ${accessKeyId}`, isGlob: isGlob(address), find };
    return { kind: "table", name: "s3", table: await context.files.open({ name: "s3", inputs, ...options }) };
  },
};

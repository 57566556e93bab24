import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { fail } from "../common/errors.js";

export type CommandOptions = Readonly<{
  path?: string;
  url?: string;
  ca?: string;
  query?: readonly string[];
  queriesFile?: readonly string[];
  format?: string;
  readonly?: boolean;
  time?: boolean;
  settings: Readonly<Record<string, string>>;
  params: Readonly<Record<string, string>>;
}>;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Splits `--name=value` and `--name value` into settings and parameters. */
export function readNamedValues(args: readonly string[]): Pick<CommandOptions, "settings" | "params"> {
  const [settings, params]: [string, string][][] = [[], []];
  for (let i = 0; i < args.length; i++) {
    const [, name, inline] =
      /^--([\w-]+)(?:=(.*))?$/s.exec(args[i]) ??
      fail("BAD_ARGUMENTS", `Unexpected argument ${args[i]}`, { hint: "give SQL with -q, and see --help" });
    const isFlag = i + 1 === args.length || args[i + 1].startsWith("--");
    const value = inline ?? (isFlag ? "1" : args[++i]);
    if (/^param[_-]/.test(name)) params.push([name.slice("param_".length), value]);
    else settings.push([name.replaceAll("-", "_"), value]);
  }
  return { settings: Object.fromEntries(settings), params: Object.fromEntries(params) };
}

/** Prints the help or the version, and exits, if they are asked for. */
export function readCommandLine(argv: readonly string[]): CommandOptions {
  const command = new Command("glasshouse")
    .description("Runs SQL on files or on a database folder. With no query on a terminal it is a shell.")
    .version(manifest.version)
    .option("--path <dir>", "the database folder; without it, tables last until the command ends")
    .option("--url <url>", "a server to run on, as http://user:password@host:8123; or set GLASSHOUSE_PASSWORD")
    .option("--ca <file>", "the certificates to trust for an https:// server")
    .option("-q, --query <sql>", "statements to run; may be repeated", collect)
    .option("--queries-file <file>", "a file of statements to run; may be repeated", collect)
    .option("-f, --format <name>", "the output format (default: a table on a terminal, TSV in a pipe)")
    .option("--readonly", "refuse writes, and work beside the process that writes")
    .option("-t, --time", "print each statement's time in seconds to standard error")
    .addHelpText(
      "after",
      `  --SETTING=VALUE        any setting, such as --max_threads=4
  --param_NAME=VALUE     the value of {NAME:Type}

Examples:
  glasshouse server --path ./data        (see glasshouse server --help)
  glasshouse -q "SELECT count() FROM 'events.csv'"`,
    )
    .allowUnknownOption()
    .allowExcessArguments()
    .parse(argv);
  return { ...command.opts(), ...readNamedValues(command.args) };
}

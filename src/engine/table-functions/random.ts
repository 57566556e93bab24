import { RandomTable } from "../../catalog/random-table.js";
import { fail } from "../../common/errors.js";
import { columnsFromText } from "../../types/from-syntax.js";
import { integerArgument, type TableFunction, textArgument } from "./definition.js";

const USUAL_LENGTH = 10n;

export const generateRandom: TableFunction = {
  name: "generateRandom",
  summary: "`generateRandom(structure [, seed [, longest_string [, longest_array]]])`: random rows without end.",
  arity: [1, 4],
  privilege: undefined,
  open(call) {
    const [structure, ...rest] = call.syntax.args;
    const columns = columnsFromText(textArgument(call, structure), call.settings.semantics);
    const [seed, strings = USUAL_LENGTH, arrays = USUAL_LENGTH] = rest.map((argument) =>
      call.constant(argument).value === null ? undefined : integerArgument(call, argument),
    );
    if (strings < 0n || arrays < 0n) fail("BAD_ARGUMENTS", "A length cannot be negative", call.syntax);
    const table = new RandomTable(columns, {
      seed: seed === undefined ? Math.floor(Math.random() * 2 ** 32) : Number(BigInt.asUintN(32, seed ^ (seed >> 32n))),
      longestString: Number(strings),
      longestArray: Number(arrays),
    });
    return { kind: "table", name: table.name, table };
  },
};

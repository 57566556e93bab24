/** How tightly operators bind, loosest first. The parser and the printer share it. */
export const Precedence = {
  lambda: 1,
  conditional: 2,
  or: 3,
  and: 4,
  not: 5,
  is: 6,
  between: 7,
  comparison: 8,
  bitwise: 9,
  concat: 10,
  additive: 11,
  multiplicative: 12,
  power: 13,
  unary: 14,
  postfix: 15,
} as const;

export type BinaryOperator = Readonly<{
  /** The function that it stands for. */
  name: string;
  precedence: number;
  /** The first is the one that is printed. */
  spellings: readonly string[];
  /** A run of it makes one call with many arguments. */
  variadic?: boolean;
  /** Printed as a call, since not every reader of our SQL has the operator. */
  printsAsCall?: boolean;
}>;

const { or, and, is, comparison, bitwise, concat, additive, multiplicative, power, postfix } = Precedence;

export const BINARY_OPERATORS: readonly BinaryOperator[] = [
  { name: "or", precedence: or, spellings: ["OR"], variadic: true },
  { name: "xor", precedence: or, spellings: ["XOR"], printsAsCall: true },
  { name: "and", precedence: and, spellings: ["AND"], variadic: true },
  { name: "isDistinctFrom", precedence: is, spellings: ["IS DISTINCT FROM"] },
  { name: "isNotDistinctFrom", precedence: is, spellings: ["IS NOT DISTINCT FROM", "<=>"] },
  { name: "equals", precedence: comparison, spellings: ["=", "=="] },
  { name: "notEquals", precedence: comparison, spellings: ["!=", "<>"] },
  { name: "less", precedence: comparison, spellings: ["<"] },
  { name: "greater", precedence: comparison, spellings: [">"] },
  { name: "lessOrEquals", precedence: comparison, spellings: ["<="] },
  { name: "greaterOrEquals", precedence: comparison, spellings: [">="] },
  { name: "like", precedence: comparison, spellings: ["LIKE", "~~"] },
  { name: "notLike", precedence: comparison, spellings: ["NOT LIKE", "!~~"] },
  { name: "ilike", precedence: comparison, spellings: ["ILIKE", "~~*"] },
  { name: "notILike", precedence: comparison, spellings: ["NOT ILIKE", "!~~*"] },
  { name: "match", precedence: comparison, spellings: ["REGEXP", "~"], printsAsCall: true },
  { name: "in", precedence: comparison, spellings: ["IN"] },
  { name: "notIn", precedence: comparison, spellings: ["NOT IN"] },
  { name: "globalIn", precedence: comparison, spellings: ["GLOBAL IN"] },
  { name: "globalNotIn", precedence: comparison, spellings: ["GLOBAL NOT IN"] },
  { name: "overlaps", precedence: comparison, spellings: ["OVERLAPS"], printsAsCall: true },
  { name: "hasAll", precedence: bitwise, spellings: ["@>"], printsAsCall: true },
  { name: "hasAny", precedence: bitwise, spellings: ["&&"], printsAsCall: true },
  { name: "bitAnd", precedence: bitwise, spellings: ["&"], printsAsCall: true },
  { name: "bitOr", precedence: bitwise, spellings: ["|"], printsAsCall: true },
  { name: "bitShiftLeft", precedence: bitwise, spellings: ["<<"], printsAsCall: true },
  { name: "bitShiftRight", precedence: bitwise, spellings: [">>"], printsAsCall: true },
  { name: "concat", precedence: concat, spellings: ["||"], variadic: true },
  { name: "plus", precedence: additive, spellings: ["+"] },
  { name: "minus", precedence: additive, spellings: ["-"] },
  { name: "multiply", precedence: multiplicative, spellings: ["*"] },
  { name: "divide", precedence: multiplicative, spellings: ["/"] },
  { name: "modulo", precedence: multiplicative, spellings: ["%", "MOD"] },
  { name: "intDiv", precedence: multiplicative, spellings: ["DIV", "//"], printsAsCall: true },
  { name: "pow", precedence: power, spellings: ["^", "**"], printsAsCall: true },
  { name: "json_extract_string", precedence: postfix, spellings: ["->>"], printsAsCall: true },
];

export const COMPARISONS: ReadonlySet<string> = new Set([
  "equals",
  "notEquals",
  "less",
  "lessOrEquals",
  "greater",
  "greaterOrEquals",
]);

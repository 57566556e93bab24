/** The OGC's well-known text and binary, in two dimensions. A point is a tuple, and any other shape nested arrays of them. */
import { fail } from "../../../common/errors.js";
import { type DataType, types } from "../../../types/data-type.js";
import type { Value } from "../../../types/value.js";
import type { ScalarFunction } from "../../definition.js";
import { scalar } from "../define.js";

/** `depth` counts the arrays around its points. `code` is its number in binary, where each of its `parts` has a header too. */
type Shape = Readonly<{ name: string; depth: number; code: number; parts?: Shape; text: string; value: string }>;

const LINE: Shape = { name: "LineString", depth: 1, code: 2, text: "(0 0, 1 2)", value: "[(0,0),(1,2)]" };
const POLYGON: Shape = {
  name: "Polygon",
  depth: 2,
  code: 3,
  text: "((0 0, 1 2, 2 0, 0 0))",
  value: "[[(0,0),(1,2),(2,0),(0,0)]]",
};
const several = (parts: Shape): Shape => ({
  name: `Multi${parts.name}`,
  depth: parts.depth + 1,
  code: parts.code + 3,
  parts,
  text: `(${parts.text})`,
  value: `[${parts.value}]`,
});
const POINT: Shape = { name: "Point", depth: 0, code: 1, text: "(1.5 2)", value: "(1.5,2)" };

const typeAt = (depth: number): DataType =>
  depth === 0 ? types.Tuple([types.Float64, types.Float64]) : types.Array(typeAt(depth - 1));

function readText({ name, depth }: Shape, text: string): Value {
  const tokens = text.match(/[(),]|[^\s(),]+/g) ?? [];
  let next = 0;
  const invalid = (): never => fail("CANNOT_PARSE_TEXT", `Cannot parse '${text.slice(0, 100)}' as a ${name}`);
  const accept = (token: string): boolean => tokens[next]?.toUpperCase() === token && ++next > 0;
  const expect = (token: string): boolean => accept(token) || invalid();
  const coordinate = (): number =>
    /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(tokens[next]) ? Number(tokens[next++]) : invalid();
  const read = (level: number): Value[] => {
    if (level === 0) return [coordinate(), coordinate()];
    if (accept("EMPTY")) return [];
    expect("(");
    const items = [read(level - 1)];
    while (accept(",")) items.push(read(level - 1));
    expect(")");
    return items;
  };
  expect(name.toUpperCase());
  const items = read(Math.max(depth, 1));
  if (next < tokens.length || (depth === 0 && items.length !== 1)) invalid();
  return depth === 0 ? items[0] : items;
}

function readBinary(whole: Shape, bytes: Buffer): Value {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [end, isLittleEndian] = [0, true];
  const invalid = (): never =>
    fail("INCORRECT_DATA", `These ${bytes.length} bytes are not a ${whole.name} in well-known binary`);
  const take = (size: number): number => {
    end += size;
    return end <= bytes.length ? end - size : invalid();
  };
  const coordinate = (): number => view.getFloat64(take(8), isLittleEndian);
  const list = (item: () => Value): Value => {
    const length = view.getUint32(take(4), isLittleEndian);
    return length <= bytes.length - end ? Array.from({ length }, item) : invalid();
  };
  const points = (depth: number): Value => (depth === 0 ? [coordinate(), coordinate()] : list(() => points(depth - 1)));
  const read = ({ code, depth, parts }: Shape): Value => {
    isLittleEndian = view.getUint8(take(1)) === 1;
    if (view.getUint32(take(4), isLittleEndian) !== code) invalid();
    return parts ? list(() => read(parts)) : points(depth);
  };
  const value = read(whole);
  return end === bytes.length ? value : invalid();
}

/** The bytes of the shape with no parts, or of the point at the origin. */
const emptyBytes = ({ code, depth }: Shape): string =>
  `unhex('010${code}000000') || repeat(unhex('00'), ${depth === 0 ? 16 : 4})`;

function readers(shape: Shape): ScalarFunction[] {
  const { name, depth, text, value } = shape;
  const gives = typeAt(depth);
  return [
    scalar(`readWKT${name}`, `A ${name} from well-known text.`, [`'${name.toUpperCase()} ${text}'`, value], {
      takes: ["string"],
      gives,
      evaluate: (given: string) => readText(shape, given),
    }),
    scalar(`readWKB${name}`, `A ${name} from well-known binary.`, [emptyBytes(shape), depth === 0 ? "(0,0)" : "[]"], {
      takes: ["string"],
      gives,
      onBytes: true,
      evaluate: (given: Buffer) => readBinary(shape, given),
    }),
  ];
}

function readRing(text: string): Value {
  const rings = readText(POLYGON, text) as Value[];
  return rings.length > 1 ? fail("CANNOT_PARSE_TEXT", "A Ring cannot have holes") : (rings[0] ?? []);
}

export const wellKnownFunctions = (): ScalarFunction[] => [
  ...[POINT, LINE, POLYGON, several(LINE), several(POLYGON)].flatMap(readers),
  scalar(
    "readWKTRing",
    "A polygon without holes from well-known text.",
    [`'POLYGON ${POLYGON.text}'`, POLYGON.value.slice(1, -1)],
    {
      takes: ["string"],
      gives: typeAt(1),
      evaluate: readRing,
    },
  ),
];

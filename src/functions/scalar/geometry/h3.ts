/** Uber's H3 grid of hexagons. A cell or an edge is a UInt64, and a point is a latitude and a longitude, in degrees. */
import type * as H3 from "h3-js";
import { fail, GlasshouseError } from "../../../common/errors.js";
import { lazyLibrary } from "../../../common/library.js";
import { type DataType, types } from "../../../types/data-type.js";
import type { Value } from "../../../types/value.js";
import type { CallSite, ScalarFunction } from "../../definition.js";
import { truthType } from "../arguments.js";
import { type Parameter, type Sample, scalar } from "../define.js";

const h3 = lazyLibrary<typeof H3>("h3-js");

const FINEST_RESOLUTION = 15;
const MOST_CELLS = 2 ** 20;
const EARTH_RADIUS = 6_371_007.180918475;

const textOf = (index: bigint): string => index.toString(16);
const indexOf = (text: string): bigint => BigInt(`0x${text}`);

const valid = (what: "Cell" | "DirectedEdge") => (index: bigint) =>
  h3()[`isValid${what}`](textOf(index))
    ? textOf(index)
    : fail("INCORRECT_DATA", `${index} is not an H3 ${what === "Cell" ? "cell" : "edge"}`);

function checkCount(cells: number): void {
  if (cells > MOST_CELLS) fail("TOO_LARGE_ARRAY_SIZE", `The result would have over ${MOST_CELLS} H3 cells`);
}

function checkResolution(resolution: bigint): number {
  if (resolution >= 0 && resolution <= FINEST_RESOLUTION) return Number(resolution);
  return fail("ARGUMENT_OUT_OF_BOUND", `An H3 resolution is from 0 to ${FINEST_RESOLUTION}, not ${resolution}`);
}

function checkDistance(steps: bigint): number {
  if (steps >= 0n && 3n * steps * (steps + 1n) < MOST_CELLS) return Number(steps);
  return fail(
    steps < 0n ? "ILLEGAL_TYPE_OF_ARGUMENT" : "PARAMETER_OUT_OF_BOUND",
    `A distance of ${steps} H3 cells is out of range`,
  );
}

/** Each kind of parameter, and how it is checked and passed to the library. */
const PARAMETERS = {
  cell: ["uint64", valid("Cell")],
  edge: ["uint64", valid("DirectedEdge")],
  index: ["uint64", textOf],
  resolution: ["int64", checkResolution],
  distance: ["int64", checkDistance],
  degrees: ["float", Number],
  text: ["string", String],
} as const satisfies Record<string, readonly [Parameter, (value: never) => unknown]>;

type Result = readonly [type: DataType | ((site: CallSite) => DataType), convert: (result: never) => Value];

const POINT = types.Tuple([types.Float64, types.Float64]);
const asIs = (type: DataType): Result => [type, (value: Value) => value];
const INDEX: Result = [types.UInt64, indexOf];
const indexes = (type: DataType): Result => [type, (texts: string[]) => texts.map(indexOf)];
const INDEXES = indexes(types.Array(types.UInt64));
const TRUTH: Result = [truthType, Number];
const COUNT: Result = [types.Int64, BigInt];
const [MEASURE, SMALL, POINTS] = [types.Float64, types.UInt8, types.Array(POINT)].map(asIs);

function define(
  name: string,
  summary: string,
  sample: Sample,
  kinds: readonly (keyof typeof PARAMETERS)[],
  [gives, convert]: Result,
  compute: (...args: never[]) => unknown,
): ScalarFunction {
  return scalar(name, summary, sample, {
    takes: kinds.map((kind) => PARAMETERS[kind][0]),
    gives,
    evaluate(...args: never[]) {
      try {
        return convert(compute(...kinds.map((kind, i) => PARAMETERS[kind][1](args[i]) as never)) as never);
      } catch (cause) {
        if (cause instanceof GlasshouseError) throw cause;
        return fail("INCORRECT_DATA", `Function ${name} failed: ${(cause as Error).message}`, { cause });
      }
    },
  });
}

function parseIndex(text: string): string {
  return (
    /^(?:0x)?([\da-f]{1,16})L?$/i.exec(text)?.[1] ??
    fail("INCORRECT_DATA", `'${text.slice(0, 100)}' is not an H3 index`)
  );
}

function children(cell: string, resolution: number): string[] {
  const levels = resolution - h3().getResolution(cell);
  checkCount(7 ** levels);
  return levels < 0 ? [] : h3().cellToChildren(cell, resolution);
}

function line(from: string, to: string): string[] {
  checkCount(h3().gridDistance(from, to));
  return h3().gridPathCells(from, to);
}

/** The examples' cell, a neighbour, and the edge from the one to the other. */
const [CELL, NEXT, EDGE] = ["599686042433355775", "599686043507097599", "1248204388774707199"];

const areas = (): ScalarFunction[] =>
  (
    [
      ["M2", "m2", "square metres", "1e6"],
      ["Km2", "km2", "square kilometres", "1"],
      ["Rads2", "rads2", "square radians", "(1 / 6371 / 6371)"],
    ] as const
  ).flatMap(([suffix, unit, words, scale]) => [
    define(
      `h3CellArea${suffix}`,
      `A cell's area in ${words}.`,
      [`round(@(${CELL}) / ${scale})`, "265"],
      ["cell"],
      MEASURE,
      (cell: string) => h3().cellArea(cell, unit),
    ),
    ...(unit === "rads2"
      ? []
      : [
          define(
            `h3HexArea${suffix}`,
            `The mean area of a resolution's hexagons in ${words}.`,
            [`round(@(5) / ${scale})`, "253"],
            ["resolution"],
            MEASURE,
            (resolution: number) => h3().getHexagonAreaAvg(resolution, unit),
          ),
        ]),
  ]);

const lengths = (): ScalarFunction[] =>
  (
    [
      ["M", "m", "metres", "1000"],
      ["Km", "km", "kilometres", "1"],
      ["Rads", "rads", "radians", "(1 / 6371)"],
    ] as const
  ).flatMap(([suffix, unit, words, scale]) => [
    define(
      `h3ExactEdgeLength${suffix}`,
      `An edge's length in ${words}.`,
      [`round(@(${EDGE}) / ${scale})`, "10"],
      ["edge"],
      MEASURE,
      (edge: string) => h3().edgeLength(edge, unit),
    ),
    define(
      `h3PointDist${suffix}`,
      `The great-circle distance between two points in ${words}.`,
      [`round(@(0, 0, 1, 0) / ${scale})`, "111"],
      ["degrees", "degrees", "degrees", "degrees"],
      MEASURE,
      (...at: number[]) => h3().greatCircleDistance(at.slice(0, 2), at.slice(2), unit),
    ),
    ...(unit === "rads"
      ? []
      : [
          define(
            `h3EdgeLength${suffix}`,
            `The mean length of a resolution's edges in ${words}.`,
            [`round(@(5) / ${scale})`, "10"],
            ["resolution"],
            MEASURE,
            (resolution: number) => h3().getHexagonEdgeLengthAvg(resolution, unit),
          ),
        ]),
  ]);

const edges = (): ScalarFunction[] => [
  define(
    "h3GetUnidirectionalEdge",
    "The edge from a cell to a neighbour.",
    [`${CELL}, ${NEXT}`, EDGE],
    ["cell", "cell"],
    INDEX,
    (from: string, to: string) => h3().cellsToDirectedEdge(from, to),
  ),
  define(
    "h3UnidirectionalEdgeIsValid",
    "Whether a number is an edge.",
    [EDGE, "true"],
    ["index"],
    TRUTH,
    (edge: string) => h3().isValidDirectedEdge(edge),
  ),
  define(
    "h3GetOriginIndexFromUnidirectionalEdge",
    "The cell that an edge leaves.",
    [EDGE, CELL],
    ["edge"],
    INDEX,
    (edge: string) => h3().getDirectedEdgeOrigin(edge),
  ),
  define(
    "h3GetDestinationIndexFromUnidirectionalEdge",
    "The cell that an edge enters.",
    [EDGE, NEXT],
    ["edge"],
    INDEX,
    (edge: string) => h3().getDirectedEdgeDestination(edge),
  ),
  define(
    "h3GetIndexesFromUnidirectionalEdge",
    "Both cells of an edge.",
    [EDGE, `(${CELL},${NEXT})`],
    ["edge"],
    indexes(types.Tuple([types.UInt64, types.UInt64])),
    (edge: string) => h3().directedEdgeToCells(edge),
  ),
  define(
    "h3GetUnidirectionalEdgesFromHexagon",
    "The edges that leave a cell.",
    [`length(@(${CELL}))`, "6"],
    ["cell"],
    INDEXES,
    (cell: string) => h3().originToDirectedEdges(cell),
  ),
  define(
    "h3GetUnidirectionalEdgeBoundary",
    "The points of an edge.",
    [`length(@(${EDGE}))`, "2"],
    ["edge"],
    POINTS,
    (edge: string) => h3().directedEdgeToBoundary(edge),
  ),
];

export const h3Functions = (): ScalarFunction[] => [
  define(
    "geoToH3",
    "The cell at a latitude, a longitude and a resolution.",
    ["37.35, -121.98, 5", CELL],
    ["degrees", "degrees", "resolution"],
    INDEX,
    (latitude: number, longitude: number, resolution: number) => h3().latLngToCell(latitude, longitude, resolution),
  ),
  define(
    "h3ToGeo",
    "The latitude and longitude of a cell's centre.",
    [`round(@(${CELL}).1, 2)`, "37.35"],
    ["cell"],
    asIs(POINT),
    (cell: string) => h3().cellToLatLng(cell),
  ),
  define("h3ToGeoBoundary", "The corners of a cell.", [`length(@(${CELL}))`, "6"], ["cell"], POINTS, (cell: string) =>
    h3().cellToBoundary(cell),
  ),
  define(
    "h3ToString",
    "An index in hexadecimal digits.",
    [CELL, "85283473fffffff"],
    ["index"],
    asIs(types.String),
    String,
  ),
  define(
    "stringToH3",
    "The index that hexadecimal digits stand for.",
    ["'85283473fffffff'", CELL],
    ["text"],
    INDEX,
    parseIndex,
  ),
  define("h3IsValid", "Whether a number is a cell.", ["12345", "false"], ["index"], TRUTH, (cell: string) =>
    h3().isValidCell(cell),
  ),
  define("h3IsPentagon", "Whether a cell has five sides.", [CELL, "false"], ["cell"], TRUTH, (cell: string) =>
    h3().isPentagon(cell),
  ),
  define("h3IsResClassIII", "Whether a cell's resolution is odd.", [CELL, "true"], ["cell"], TRUTH, (cell: string) =>
    h3().isResClassIII(cell),
  ),
  define("h3GetResolution", "A cell's resolution.", [CELL, "5"], ["cell"], SMALL, (cell: string) =>
    h3().getResolution(cell),
  ),
  define(
    "h3GetBaseCell",
    "The number of a cell's ancestor at resolution 0.",
    [CELL, "20"],
    ["cell"],
    SMALL,
    (cell: string) => h3().getBaseCellNumber(cell),
  ),
  define(
    "h3GetFaces",
    "The faces of the icosahedron that a cell touches.",
    [CELL, "[7]"],
    ["cell"],
    asIs(types.Array(types.UInt8)),
    (cell: string) => h3().getIcosahedronFaces(cell),
  ),
  define(
    "h3ToParent",
    "The cell of a coarser resolution that holds a cell.",
    [`h3GetResolution(@(${CELL}, 3))`, "3"],
    ["cell", "resolution"],
    INDEX,
    (cell: string, resolution: number) => h3().cellToParent(cell, resolution),
  ),
  define(
    "h3ToCenterChild",
    "The cell of a finer resolution at a cell's centre.",
    [`h3ToParent(@(${CELL}, 9), 5)`, CELL],
    ["cell", "resolution"],
    INDEX,
    (cell: string, resolution: number) => h3().cellToCenterChild(cell, resolution),
  ),
  define(
    "h3ToChildren",
    "The cells of a finer resolution within a cell.",
    [`length(@(${CELL}, 7))`, "49"],
    ["cell", "resolution"],
    INDEXES,
    children,
  ),
  define(
    "h3kRing",
    "The cells within so many steps of a cell.",
    [`length(@(${CELL}, 2))`, "19"],
    ["cell", "distance"],
    INDEXES,
    (cell: string, steps: number) => h3().gridDisk(cell, steps),
  ),
  define(
    "h3HexRing",
    "The cells at just so many steps from a cell.",
    [`length(@(${CELL}, 2))`, "12"],
    ["cell", "distance"],
    INDEXES,
    (cell: string, steps: number) => h3().gridRing(cell, steps),
  ),
  define(
    "h3IndexesAreNeighbors",
    "Whether two cells share an edge.",
    [`${CELL}, ${NEXT}`, "true"],
    ["cell", "cell"],
    TRUTH,
    (a: string, b: string) => h3().areNeighborCells(a, b),
  ),
  define(
    "h3Line",
    "The cells on the way from one to another.",
    [`${CELL}, ${NEXT}`, `[${CELL},${NEXT}]`],
    ["cell", "cell"],
    INDEXES,
    line,
  ),
  define(
    "h3Distance",
    "How many cells `h3Line` gives, both ends included.",
    [`${CELL}, ${NEXT}`, "2"],
    ["cell", "cell"],
    COUNT,
    (from: string, to: string) => h3().gridDistance(from, to) + 1,
  ),
  define(
    "h3NumHexagons",
    "How many cells a resolution has.",
    ["1", "842"],
    ["resolution"],
    COUNT,
    (resolution: number) => h3().getNumCells(resolution),
  ),
  define("h3GetRes0Indexes", "The cells of resolution 0.", ["length(@())", "122"], [], INDEXES, () =>
    h3().getRes0Cells(),
  ),
  define(
    "h3GetPentagonIndexes",
    "The pentagons of a resolution.",
    ["length(@(4))", "12"],
    ["resolution"],
    INDEXES,
    (resolution: number) => h3().getPentagons(resolution),
  ),
  define(
    "h3EdgeAngle",
    "The mean length of a resolution's edges in degrees.",
    ["round(@(5), 2)", "0.09"],
    ["resolution"],
    MEASURE,
    (resolution: number) => h3().getHexagonEdgeLengthAvg(resolution, "m") * (180 / Math.PI / EARTH_RADIUS),
  ),
  ...areas(),
  ...lengths(),
  ...edges(),
];

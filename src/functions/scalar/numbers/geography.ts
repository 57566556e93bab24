/** Points on the Earth and in the plane. A point on the Earth is a longitude and a latitude, in degrees. */
import { fail } from "../../../common/errors.js";
import { type DataType, types } from "../../../types/data-type.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { elementOf, truthType } from "../arguments.js";
import { scalar } from "../define.js";

const RADIAN = Math.PI / 180;
/** WGS 84, in metres. The sphere has the ellipsoid's area. */
const [EQUATOR_RADIUS, FLATTENING, SPHERE_RADIUS] = [6_378_137, 1 / 298.257223563, 6_371_007.1809];

const haversine = (angle: number): number => Math.sin(angle / 2) ** 2;

function centralAngle(longitudes: number, first: number, second: number): number {
  return (
    2 *
    Math.asin(
      Math.sqrt(Math.min(1, haversine(second - first) + Math.cos(first) * Math.cos(second) * haversine(longitudes))),
    )
  );
}

/** Lambert's formula, which is within some metres over thousands of kilometres. */
function onEllipsoid(longitudes: number, ...latitudes: number[]): number {
  const [first, second] = latitudes.map((latitude) => Math.atan((1 - FLATTENING) * Math.tan(latitude)));
  const angle = centralAngle(longitudes, first, second);
  const [mean, half] = [(first + second) / 2, (second - first) / 2];
  const x = (angle - Math.sin(angle)) * ((Math.sin(mean) * Math.cos(half)) / Math.cos(angle / 2)) ** 2;
  const y = (angle + Math.sin(angle)) * ((Math.cos(mean) * Math.sin(half)) / Math.sin(angle / 2)) ** 2;
  return angle && EQUATOR_RADIUS * (angle - (FLATTENING / 2) * (x + y));
}

const distance = (name: string, summary: string, result: string, measure: typeof centralAngle): ScalarFunction =>
  scalar(name, summary, ["round(@(0, 0, 1, 0))", result], {
    takes: ["float", "float", "float", "float"],
    gives: types.Float64,
    evaluate: (x1: number, y1: number, x2: number, y2: number) => measure((x2 - x1) * RADIAN, y1 * RADIAN, y2 * RADIAN),
  });

type Point = readonly [number, number];
type Ring = readonly Point[];

function isInRing([x, y]: Point, ring: Ring): boolean {
  let isInside = false;
  ring.forEach(([x1, y1], i) => {
    const [x2, y2] = ring[(i + 1) % ring.length];
    if (y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) isInside = !isInside;
  });
  return isInside;
}

const depthOf = (type: DataType): number => (type.kind === "Array" ? 1 + depthOf(elementOf({ type })) : 0);
const pointsAt = (depth: number): DataType =>
  depth ? types.Array(pointsAt(depth - 1)) : types.Tuple([types.Float64, types.Float64]);

/** Rings make one polygon, with holes after its outline. A polygon or an array of them may also be given whole. */
function bindInPolygon(site: CallSite): ScalarBinding {
  const depth = Math.min(3, depthOf(site.args[1].type));
  const evaluate = (point: Point, ...shapes: unknown[]): number => {
    const polygons = (depth === 1 ? [shapes] : depth === 2 ? shapes : shapes.flat()) as Ring[][];
    return Number(
      polygons.some((rings) => rings.length > 0 && rings.every((ring, i) => isInRing(point, ring) === (i === 0))),
    );
  };
  return { type: truthType(site), argumentTypes: site.args.map((_, i) => pointsAt(i && depth)), evaluate };
}

function isInEllipses(x: number, y: number, ...rest: number[]): number {
  if (rest.length % 4) fail("NUMBER_OF_ARGUMENTS_DOESNT_MATCH", "Each ellipse takes four numbers");
  return Number(
    rest.some(
      (center, i) => i % 4 === 0 && ((x - center) / rest[i + 2]) ** 2 + ((y - rest[i + 1]) / rest[i + 3]) ** 2 <= 1,
    ),
  );
}

const GEOHASH_DIGITS = "0123456789bcdefghjkmnpqrstuvwxyz";
const LONGEST_GEOHASH = 12;

/** Halves the longitudes and the latitudes in turn, taking the half that `isUpper` names. Gives the middle of the cell. */
function bisect(bits: number, isUpper: (bit: number, middle: number) => boolean): number[] {
  const [middles, sizes] = [
    [0, 0],
    [180, 90],
  ];
  for (let bit = 0; bit < bits; bit++) {
    sizes[bit % 2] /= 2;
    middles[bit % 2] += isUpper(bit, middles[bit % 2]) ? sizes[bit % 2] : -sizes[bit % 2];
  }
  return middles;
}

function geohashOf(longitude: number, latitude: number, given = 0): string {
  const digits = new Array<number>(given >= 1 && given <= LONGEST_GEOHASH ? given : LONGEST_GEOHASH).fill(0);
  bisect(5 * digits.length, (bit, middle) => {
    const isUpper = (bit % 2 ? latitude : longitude) >= middle;
    digits[Math.floor(bit / 5)] |= Number(isUpper) << (4 - (bit % 5));
    return isUpper;
  });
  return digits.map((digit) => GEOHASH_DIGITS[digit]).join("");
}

function pointOfGeohash(text: string): number[] {
  const digits = [...text.slice(0, LONGEST_GEOHASH)].map((digit) => GEOHASH_DIGITS.indexOf(digit));
  if (digits.includes(-1)) fail("BAD_ARGUMENTS", `'${text.slice(0, 100)}' is no geohash`);
  return bisect(5 * digits.length, (bit) => ((digits[Math.floor(bit / 5)] >> (4 - (bit % 5))) & 1) === 1);
}

export const geographyFunctions = (): ScalarFunction[] => [
  distance(
    "greatCircleAngle",
    "The degrees between two points on a sphere.",
    "1",
    (...angles) => centralAngle(...angles) / RADIAN,
  ),
  distance(
    "greatCircleDistance",
    "The metres between two points, taking the Earth as a sphere.",
    "111195",
    (...angles) => SPHERE_RADIUS * centralAngle(...angles),
  ),
  distance("geoDistance", "The metres between two points on the ellipsoid of WGS 84.", "111319", onEllipsoid),
  scalar(
    "pointInPolygon",
    "Whether a point lies in a ring of points, and in none of the holes that follow.",
    ["(1, 1), [(0, 0), (4, 0), (0, 4)]", "true"],
    {
      takes: ["tuple", "array", "array*"],
      bind: bindInPolygon,
    },
  ),
  scalar(
    "pointInEllipses",
    "Whether `x, y` lies in any ellipse, each given by its centre and its two half axes.",
    ["1, 1, 0, 0, 2, 3", "true"],
    {
      takes: ["float", "float", "float*"],
      gives: truthType,
      evaluate: isInEllipses,
    },
  ),
  scalar("geohashEncode", "The geohash of a point, of 12 or `n` characters.", ["-5.6, 42.6, 5", "ezs42"], {
    takes: ["float", "float", "count?"],
    gives: types.String,
    evaluate: geohashOf,
  }),
  scalar("geohashDecode", "The middle of a geohash's cell.", ["'s'", "(22.5,22.5)"], {
    takes: ["string"],
    gives: types.Tuple([types.Float64, types.Float64], ["longitude", "latitude"]),
    evaluate: pointOfGeohash,
  }),
];

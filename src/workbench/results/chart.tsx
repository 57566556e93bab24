import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { formatCount } from "../../explain/words.js";
import type { Cell, Table } from "../server.js";
import { ticksBetween } from "../views/ticks.js";
import { isNumeric, isTime, textOf } from "./cells.js";

const KINDS = ["bars", "line", "points"] as const;
type Kind = (typeof KINDS)[number];

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [1000, 340, 64, 960, 12, 310];
const MOST_SERIES = 6;
const MOST_BARS = 100;
const MOST_POINTS = 4000;
const MOST_LABELS = 12;

type Scale = (value: number) => number;
type Point = Readonly<{ x: number; label: string; ys: readonly number[] }>;

const scaleOf =
  (low: number, high: number, from: number, to: number): Scale =>
  (value) =>
    high === low ? (from + to) / 2 : from + ((value - low) / (high - low)) * (to - from);

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const numberOf = (cell: Cell): number => (cell === null ? Number.NaN : Number(cell));

/** The first column runs along the bottom. Bars, and text, stand in the order of the rows. */
function pointsOf({ columns, rows }: Table, series: readonly number[], kind: Kind): Point[] {
  const isContinuous = kind !== "bars" && columns.length > 1 && (isNumeric(columns[0]) || isTime(columns[0]));
  const stride = Math.ceil(rows.length / MOST_POINTS);
  const taken = kind === "bars" ? rows.slice(0, MOST_BARS) : rows.filter((_, i) => i % stride === 0);
  const points = taken.map((row, i) => ({
    x: !isContinuous ? i : isTime(columns[0]) ? Date.parse(textOf(row[0])) : numberOf(row[0]),
    label:
      columns.length > 1
        ? textOf(row[0])
            .replace(/T(\d\d:\d\d).*/, " $1")
            .replace(/ 00:00$/, "")
        : String(i + 1),
    ys: series.map((column) => numberOf(row[column])),
  }));
  return points.filter(({ x }) => Number.isFinite(x)).sort((a, b) => a.x - b.x);
}

function Marks({
  points,
  index,
  kind,
  x,
  y,
}: Readonly<{ points: readonly Point[]; index: number; kind: Kind; x: Scale; y: Scale }>): JSX.Element {
  const known = points.filter(({ ys }) => Number.isFinite(ys[index]));
  if (kind === "line")
    return <polyline points={known.map((point) => `${x(point.x)},${y(point.ys[index])}`).join(" ")} />;
  const slot = Math.min(120, 0.8 * (x(1) - x(0)));
  return (
    <>
      {known.map(({ x: place, ys, label }, i) => {
        const [value, width] = [ys[index], slot / ys.length];
        const title = <title>{`${label}: ${value}`}</title>;
        return kind === "points" ? (
          <circle key={i} cx={x(place)} cy={y(value)} r={2.5}>
            {title}
          </circle>
        ) : (
          <rect
            key={i}
            x={x(place) - slot / 2 + index * width}
            width={width}
            y={Math.min(y(0), y(value))}
            height={Math.abs(y(value) - y(0))}
          >
            {title}
          </rect>
        );
      })}
    </>
  );
}

function Plot({ points, kind }: Readonly<{ points: readonly Point[]; kind: Kind }>): JSX.Element {
  const values = [...points.flatMap(({ ys }) => ys.filter(Number.isFinite)), ...(kind === "bars" ? [0] : [])];
  const ticks = ticksBetween(Math.min(...values), Math.max(...values), 5);
  const y = scaleOf(ticks[0], ticks.at(-1) ?? 0, BOTTOM, TOP);
  const margin = kind === "bars" ? 0.5 : 0;
  const x = scaleOf(points[0].x - margin, (points.at(-1)?.x ?? 0) + margin, LEFT, RIGHT);
  const labelled: Point[] = [];
  for (const point of points) {
    const last = labelled.at(-1);
    if (!last || x(point.x) - x(last.x) >= (RIGHT - LEFT) / MOST_LABELS - 1) labelled.push(point);
  }
  return (
    <svg class="plot" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="A chart of the result">
      {ticks.map((tick) => (
        <g key={tick} class="axis">
          <line x1={LEFT} x2={RIGHT} y1={y(tick)} y2={y(tick)} />
          <text x={LEFT - 8} y={y(tick) + 4} text-anchor="end">
            {compact.format(tick)}
          </text>
        </g>
      ))}
      {labelled.map((point, i) => (
        <text key={i} class="axis" x={x(point.x)} y={BOTTOM + 20} text-anchor="middle">
          {point.label.slice(0, 12)}
        </text>
      ))}
      {points[0].ys.map((_, index) => (
        <g key={index} class={`series series-${index}`}>
          <Marks points={points} index={index} kind={kind} x={x} y={y} />
        </g>
      ))}
    </svg>
  );
}

export function Chart({ table }: Readonly<{ table: Table | undefined }>): JSX.Element {
  const [chosen, choose] = useState<Kind>();
  const [hidden, setHidden] = useState<readonly string[]>([]);
  const { columns = [], rows = [] } = table ?? {};
  const numeric = columns
    .flatMap((column, i) => (isNumeric(column) && (i > 0 || columns.length === 1) ? i : []))
    .slice(0, MOST_SERIES);
  if (!table || numeric.length === 0 || rows.length === 0) {
    return (
      <p class="note">A chart needs a result with labels or times in its first column, and numbers in the next.</p>
    );
  }
  const kind = chosen ?? (isTime(columns[0]) || rows.length > MOST_BARS ? "line" : "bars");
  const series = numeric.filter((i) => !hidden.includes(columns[i].name));
  const points = pointsOf(table, series, kind);
  const toggle = (name: string): void =>
    setHidden(hidden.includes(name) ? hidden.filter((other) => other !== name) : [...hidden, name]);
  return (
    <div class="chart">
      <div class="controls">
        <select aria-label="Kind of chart" value={kind} onChange={(event) => choose(event.currentTarget.value as Kind)}>
          {KINDS.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        {numeric.map((i) => (
          <label key={i} class={`series-${series.indexOf(i)}`}>
            <input type="checkbox" checked={series.includes(i)} onChange={() => toggle(columns[i].name)} />{" "}
            {columns[i].name}
          </label>
        ))}
        {points.length < rows.length && <span class="muted">{formatCount(points.length)} of the rows are drawn</span>}
      </div>
      {points.some(({ ys }) => ys.some(Number.isFinite)) && <Plot points={points} kind={kind} />}
    </div>
  );
}

/** The present value and the rate of return of cash flows, which fall one to a period or on given days. */
import { fail } from "../../../common/errors.js";
import { types } from "../../../types/data-type.js";
import type { CallSite, ScalarBinding, ScalarFunction } from "../../definition.js";
import { constantText } from "../arguments.js";
import { over, scalar } from "../define.js";

const DAYS_IN_A_YEAR = new Map([
  ["ACT_365F", 365],
  ["ACT_365_25", 365.25],
]);
const MOST_STEPS = 200;
const TOLERANCE = 1e-14;

function presentValue(rate: number, flows: readonly number[], times: readonly number[]): number {
  return rate < -1 ? Number.NaN : flows.reduce((sum, flow, i) => sum + flow / (1 + rate) ** times[i], 0);
}

/** Newton's method, with a step that would pass -1 going half the way there. NaN if it finds no rate. */
function rateOfReturn(flows: readonly number[], times: readonly number[], guess = 0.1): number {
  if (!flows.some((flow) => flow > 0) || !flows.some((flow) => flow < 0)) return Number.NaN;
  const weighted = flows.map((flow, i) => -flow * times[i]);
  let rate = guess;
  for (let step = 0; step < MOST_STEPS; step++) {
    const change = (presentValue(rate, flows, times) * (1 + rate)) / presentValue(rate, weighted, times);
    if (Math.abs(change) <= TOLERANCE * Math.max(1, Math.abs(rate)) && Number.isFinite(change)) return rate - change;
    rate = rate - change > -1 ? rate - change : (rate - 1) / 2;
  }
  return Number.NaN;
}

/** The dates are the argument at `position`, after the flows. `compute` gets them as years from the first. */
function dated(site: CallSite, position: number, compute: (...args: never[]) => number): ScalarBinding {
  const basis = constantText(site, 3) ?? "ACT_365F";
  const yearLength =
    DAYS_IN_A_YEAR.get(basis) ??
    fail("BAD_ARGUMENTS", `Unknown day count '${basis}'`, { hint: "use ACT_365F or ACT_365_25" });
  const operands = site.args
    .slice(0, 3)
    .with(position, site.compose.cast(site.args[position], types.Array(types.Date32)));
  const evaluate = (...args: number[][]): number => {
    const days = args[position];
    if (days.length !== args[position - 1].length)
      fail("BAD_ARGUMENTS", `Function ${site.name} needs a date for each cash flow`);
    return compute(
      ...(args.with(
        position,
        days.map((day) => (day - days[0]) / yearLength),
      ) as never[]),
    );
  };
  return over({ ...site, name: `${site.name} ${basis}` }, operands, { type: types.Float64, canFail: true, evaluate });
}

const A_YEAR = "[DATE '2021-01-01', DATE '2022-01-01']";

export const financeFunctions = (): ScalarFunction[] => [
  scalar(
    "financialNetPresentValue",
    "Cash flows discounted at a rate. With a last argument of false, the first is discounted too.",
    ["0.25, [-100, 150]", "20"],
    {
      takes: ["float", "floats", "integer?"],
      gives: types.Float64,
      evaluate: (rate: number, flows: number[], fromZero = 1) =>
        presentValue(
          rate,
          flows,
          flows.map((_, i) => (fromZero ? i : i + 1)),
        ),
    },
  ),
  scalar(
    "financialInternalRateOfReturn",
    "The rate at which cash flows have no present value, sought from a guess.",
    ["round(@([-100, 150]), 9)", "0.5"],
    {
      takes: ["floats", "float?"],
      gives: types.Float64,
      evaluate: (flows: number[], guess?: number) => rateOfReturn(flows, [...flows.keys()], guess),
    },
  ),
  scalar(
    "financialNetPresentValueExtended",
    "The present value of cash flows on given dates, as a spreadsheet's XNPV.",
    [`0.25, [-100, 150], ${A_YEAR}`, "20"],
    {
      takes: ["float", "floats", "array", "string?"],
      bind: (site) => dated(site, 2, presentValue),
    },
  ),
  scalar(
    "financialInternalRateOfReturnExtended",
    "The yearly rate of return of cash flows on given dates, as a spreadsheet's XIRR.",
    [`round(@([-100, 150], ${A_YEAR}), 9)`, "0.5"],
    {
      takes: ["floats", "array", "float?", "string?"],
      bind: (site) => dated(site, 1, rateOfReturn),
    },
  ),
];

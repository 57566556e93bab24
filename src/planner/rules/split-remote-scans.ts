import { RemoteTable } from "../../catalog/remote-table.js";
import { threadLimit } from "../../common/settings.js";
import { anyOf, call, constant, reference } from "../../expressions/build.js";
import type { Expression } from "../../expressions/expression.js";
import { serverKey } from "../../remote/server.js";
import { types } from "../../types/data-type.js";
import { outputColumns } from "../columns.js";
import { copyPlan } from "../copy.js";
import type { Plan, ScanStep } from "../plan.js";
import { defineRule, type RuleContext } from "../rule.js";
import { forEachStep, rewriteUp } from "../traverse.js";

/** Fewer rows than this do not pay for a connection. */
const LEAST_ROWS_TO_A_RANGE = 20_000;

function split(scan: ScanStep, table: RemoteTable, { ids, settings, conventions, decline }: RuleContext): Plan {
  const most = Math.min(threadLimit(settings), Math.floor(table.statistics().rows / LEAST_ROWS_TO_A_RANGE));
  if (most < 2) return scan;
  const remote = table.select.sources[0].columns.find(
    ({ name, quantiles }) => quantiles && !table.output(name).term.opaque,
  );
  if (!remote?.quantiles) {
    decline(
      "only a table of PostgreSQL or MySQL is split, by an integer column that has an index and statistics",
      scan.span,
    );
    return scan;
  }
  const { name, quantiles } = remote;
  const read = scan.columns.find((column) => column.name === name);
  const column = read ?? ids.column(name, table.output(name).type);
  const bounds = [
    ...new Set(Array.from({ length: most - 1 }, (_, i) => quantiles[Math.floor(((i + 1) * quantiles.length) / most)])),
  ];
  const key = reference(column);
  const compare = (test: string, bound: string): Expression =>
    call(test, [key, constant(BigInt(bound) < 2n ** 63n ? types.Int64 : types.UInt64, BigInt(bound))], conventions);
  const isNull = column.type.nullable ? [call("isNull", [key], conventions)] : [];
  // The first and the last are open, so the ranges hold every row however old the statistics are.
  const ranges = [
    [anyOf([compare("less", bounds[0]), ...isNull], conventions)],
    ...bounds.map((bound, i) => [
      compare("greaterOrEquals", bound),
      ...bounds.slice(i + 1, i + 2).map((next) => compare("less", next)),
    ]),
  ];
  const columns = outputColumns(scan);
  const copies = ranges.map((range) =>
    copyPlan(
      { ...scan, columns: read ? scan.columns : [...scan.columns, column], filters: [...range, ...scan.filters] },
      ids,
    ),
  );
  const sources = copies.map(({ idOf }) => columns.map(({ id }) => idOf(id)));
  return { kind: "unionAll", inputs: copies.map(({ plan }) => plan), columns, sources, span: scan.span };
}

export const splitRemoteScans = defineRule({
  name: "split_remote_scans",
  summary:
    "Under enable_parallel_remotescan, a large table of PostgreSQL or MySQL is read as ranges of a key, all at once.",
  on: ["scan"],
  apply(plan, context) {
    if (!context.settings.enable_parallel_remotescan || !context.settings.enable_remote_pushdown) return plan;
    const servers: string[] = [];
    forEachStep(plan, (step) => {
      if (step.kind === "scan" && step.table instanceof RemoteTable) servers.push(serverKey(step.table.server));
    });
    return rewriteUp(plan, (step) => {
      if (step.kind !== "scan" || !(step.table instanceof RemoteTable)) return step;
      // Two tables of one server may yet be joined there.
      const key = serverKey(step.table.server);
      return servers.indexOf(key) === servers.lastIndexOf(key) ? split(step, step.table, context) : step;
    });
  },
});

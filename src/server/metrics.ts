import { budgetBytes, totalBytesHeld } from "../columns/allocator.js";
import type { StatementContext } from "../engine/context.js";
import type { Hub } from "./hub.js";

const DURATION_BOUNDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, Infinity];

/** Totals for Prometheus. They are open to all, so they name no user, table or query. */
export class Metrics {
  private readonly totals = { failed: 0, rowsRead: 0, bytesRead: 0, rowsWritten: 0, spilledBytes: 0, seconds: 0 };
  private readonly durations = DURATION_BOUNDS.map(() => 0);

  constructor(private readonly hub: Hub) {
    hub.instance.onStatementEnd = (context) => this.add(context);
  }

  private add({ stats, failure }: StatementContext): void {
    const { totals } = this;
    const seconds = stats.elapsedMs / 1000;
    totals.failed += Number(failure !== undefined);
    totals.rowsRead += stats.rowsRead;
    totals.bytesRead += stats.bytesRead;
    totals.rowsWritten += stats.rowsWritten;
    totals.spilledBytes += stats.spilledBytes;
    totals.seconds += seconds;
    this.durations[DURATION_BOUNDS.findIndex((bound) => seconds <= bound)]++;
  }

  /** In the text exposition format. */
  text(): string {
    const { hub, totals } = this;
    const head = (name: string, type: string, help: string): string =>
      `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
    const single = (name: string, help: string, value: number): string =>
      `${head(name, name.endsWith("_total") ? "counter" : "gauge", help)}${name} ${value}\n`;
    const histogram = "glasshouse_query_duration_seconds";
    let count = 0;
    const buckets = DURATION_BOUNDS.map((bound, i) => {
      count += this.durations[i];
      return `${histogram}_bucket{le="${bound === Infinity ? "+Inf" : bound}"} ${count}\n`;
    });
    return [
      single("glasshouse_queries_total", "Statements that have ended.", count),
      single("glasshouse_failed_queries_total", "Statements that have failed.", totals.failed),
      single("glasshouse_read_rows_total", "Rows read.", totals.rowsRead),
      single("glasshouse_read_bytes_total", "Uncompressed bytes read.", totals.bytesRead),
      single("glasshouse_written_rows_total", "Rows written.", totals.rowsWritten),
      single("glasshouse_spilled_bytes_total", "Bytes spilled to disk.", totals.spilledBytes),
      single("glasshouse_failed_logins_total", "Logins that were refused.", hub.logins.failures),
      single("glasshouse_refused_connections_total", "Connections over the limit.", hub.refusals),
      single("glasshouse_connections", "Open connections.", hub.connections),
      single("glasshouse_running_queries", "Statements that are running.", hub.instance.running.size),
      single("glasshouse_queued_queries", "Requests that wait for their turn.", hub.admission.queued),
      single("glasshouse_memory_bytes", "Bytes held by queries and the cache.", totalBytesHeld()),
      single("glasshouse_memory_limit_bytes", "The most that they may hold.", budgetBytes()),
      single("process_resident_memory_bytes", "Resident memory of the process.", process.memoryUsage.rss()),
      single("process_start_time_seconds", "When the process started.", performance.timeOrigin / 1000),
      head(histogram, "histogram", "How long statements ran."),
      ...buckets,
      `${histogram}_sum ${totals.seconds}\n${histogram}_count ${count}\n`,
    ].join("");
  }
}

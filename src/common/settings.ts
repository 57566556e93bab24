import { availableParallelism } from "node:os";
import { fail } from "./errors.js";
import { fixedValueOf } from "./fixed-settings.js";
import { didYouMean } from "./suggest.js";
import { isTuningSetting } from "./tuning-settings.js";

type Setting<T> = Readonly<{ initial: T; summary: string; expects: string; parse(text: string): T | undefined }>;

const SET_ON_OPENING = ["max_server_memory_usage", "query_log_max_bytes"];

const SIZE = /^(\d+(?:\.\d+)?(?:e\+?\d+)?)\s*(?:([kmgt])(i?)b?)?$/i;

function count(initial: number, summary: string): Setting<number> {
  const parse = (text: string): number | undefined => {
    const [, digits, prefix = "", binary] = SIZE.exec(text) ?? [];
    const power = prefix ? "kmgt".indexOf(prefix.toLowerCase()) + 1 : 0;
    const value = Number(digits) * (binary ? 1024 : 1000) ** power;
    return Number.isInteger(value) ? value : undefined;
  };
  return { initial, summary, expects: "a whole number, such as 1000 or '256MiB'", parse };
}

/** The rows of a block or a granule are numbered in 32 bits, and are all in memory at once. */
const MOST_ROWS_AT_ONCE = 2 ** 24;

function rowCount(initial: number, summary: string): Setting<number> {
  const own = count(initial, summary);
  const parse = (text: string): number | undefined => {
    const rows = own.parse(text) ?? 0;
    return rows >= 1 && rows <= MOST_ROWS_AT_ONCE ? rows : undefined;
  };
  return { ...own, expects: `a whole number from 1 to ${MOST_ROWS_AT_ONCE}`, parse };
}

function countOrAuto(summary: string): Setting<number> {
  const own = count(0, summary);
  return { ...own, parse: (text) => (text === "auto" ? 0 : own.parse(text)) };
}

function seconds(summary: string): Setting<number> {
  const parse = (text: string): number | undefined => (/^\d+(\.\d+)?$/.test(text) ? Number(text) : undefined);
  return { initial: 0, summary, expects: "a number of seconds", parse };
}

const FLAGS = new Map(Object.entries({ 1: true, true: true, on: true, 0: false, false: false, off: false }));

/** With `undefined` as its first value, a flag follows `semantics` until it is set. */
function flag<T extends boolean | undefined>(initial: T, summary: string): Setting<T | boolean> {
  return { initial, summary, expects: "0 or 1", parse: (text) => FLAGS.get(text.toLowerCase()) };
}

function choice<const T extends string>(choices: readonly T[], summary: string): Setting<T> {
  const parse = (text: string): T | undefined => choices.find((name) => name.toLowerCase() === text.toLowerCase());
  return { initial: choices[0], summary, expects: `one of ${choices.map((name) => `'${name}'`).join(", ")}`, parse };
}

const CLICKHOUSE_JOIN_ALGORITHMS = new Map(
  Object.entries({
    default: "auto",
    parallel_hash: "hash",
    grace_hash: "hash",
    full_sorting_merge: "merge",
    partial_merge: "merge",
    prefer_partial_merge: "merge",
    direct: "lookup",
  }),
);

/** It takes ClickHouse's names too, and its lists, which leave the choice to the planner. */
function joinAlgorithm(summary: string): Setting<"auto" | "hash" | "range" | "merge" | "nested_loop" | "lookup"> {
  const own = choice(["auto", "hash", "range", "merge", "nested_loop", "lookup"], summary);
  const parse: typeof own.parse = (list) => {
    const names = list.split(",").map((name) => name.trim());
    const chosen = new Set(names.map((name) => own.parse(CLICKHOUSE_JOIN_ALGORITHMS.get(name) ?? name)));
    return chosen.has(undefined) ? undefined : chosen.size === 1 ? [...chosen][0] : "auto";
  };
  return { ...own, parse };
}

function text(initial: string, summary: string): Setting<string> {
  return { initial, summary, expects: "text", parse: (value) => value };
}

function timeZone(summary: string): Setting<string> {
  const parse = (name: string): string | undefined => {
    try {
      if (name === "" || name === "UTC") return "UTC";
      new Intl.DateTimeFormat("en", { timeZone: name });
      return name;
    } catch {
      return undefined;
    }
  };
  return { initial: "UTC", summary, expects: "a time zone, such as 'Europe/Berlin'", parse };
}

export const settingDefinitions = {
  // Meaning
  semantics: choice(["standard", "clickhouse"], "Whose answers to give where the standard and ClickHouse differ."),
  session_timezone: timeZone("The zone in which timestamps without their own are read and shown."),
  union_default_mode: choice(["", "ALL", "DISTINCT"], "What a bare UNION means. If empty, it follows `semantics`."),
  join_use_nulls: flag(undefined, "An outer join fills rows without a match with NULL, not the type's default."),
  intersect_default_mode: choice(["", "ALL", "DISTINCT"], "The same for INTERSECT."),
  except_default_mode: choice(["", "ALL", "DISTINCT"], "The same for EXCEPT."),
  group_by_use_nulls: flag(undefined, "ROLLUP and its kin leave a key out as NULL, not as the type's default."),
  aggregate_functions_null_for_empty: flag(false, "An aggregate of no rows is NULL under ClickHouse's semantics too."),
  transform_null_in: flag(false, "IN takes NULL as a value that equals itself."),
  prefer_column_name_to_alias: flag(undefined, "A name that is both a column and an alias means the column."),
  cast_keep_nullable: flag(undefined, "CAST gives NULL for NULL, even to a type that is not Nullable."),
  enable_positional_arguments: flag(true, "A number in GROUP BY or ORDER BY is a position in the select list."),
  enable_order_by_all: flag(true, "ORDER BY ALL sorts by every column, not by one that is called `all`."),
  force_grouping_standard_compatibility: flag(true, "GROUPING sets the bit of a key that is left out, not kept."),
  join_default_strictness: choice(["ALL", "ANY"], "What a join means that says neither ALL nor ANY."),
  any_join_distinct_right_table_keys: flag(false, "ANY INNER JOIN keeps each left row that has a match."),
  single_join_prefer_left_table: flag(
    true,
    "Under ClickHouse's semantics, a name that two joined tables have is the left's.",
  ),
  analyzer_compatibility_join_using_top_level_identifier: flag(
    false,
    "In USING, an alias of the select list hides a column.",
  ),
  enable_unaligned_array_join: flag(false, "ARRAY JOIN pads arrays of different lengths, and does not fail."),
  asterisk_include_alias_columns: flag(false, "`*` also stands for ALIAS columns."),
  asterisk_include_materialized_columns: flag(false, "`*` also stands for MATERIALIZED columns."),
  final: flag(false, "Every table is read as with FINAL."),
  enable_named_columns_in_function_tuple: flag(false, "`tuple(a, b)` names its elements after its arguments."),
  count_distinct_implementation: choice(
    ["uniqExact", "uniq", "uniqCombined", "uniqCombined64", "uniqHLL12"],
    "The function that `count(DISTINCT x)` stands for.",
  ),
  totals_mode: choice(
    ["after_having_exclusive", "after_having_inclusive", "after_having_auto", "before_having"],
    "WITH TOTALS covers the groups that pass HAVING, or with 'before_having' all of them.",
  ),
  limit: count(0, "The most rows of a query's result, after its own LIMIT. 0 means all."),
  offset: count(0, "The rows to leave out at the start of a query's result, after its own OFFSET."),
  extremes: flag(false, "TSV, CSV, JSON and Pretty output ends with the least and greatest value of each column."),

  // Planning
  disabled_rules: text("", "Optimizer rules to switch off, separated by commas, or 'all'."),
  join_algorithm: joinAlgorithm("How to run every join that can run so. With 'auto' the cheapest way is taken."),
  aggregation_algorithm: choice(["auto", "hash", "streaming"], "The same for GROUP BY and DISTINCT."),
  sort_algorithm: choice(["auto", "full", "top_n", "in_order"], "The same for ORDER BY."),
  access_path: choice(["auto", "table_scan", "index"], "The same for reading a table."),

  // Execution
  max_threads: countOrAuto("The most lanes that a query runs at once. 0 or 'auto' means one for each core."),
  max_block_size: rowCount(
    65_536,
    "The most rows in a block. A small max_memory_usage lowers it. Unless it is lowered, a long scan of narrow columns works on four blocks at once.",
  ),
  max_memory_usage: count(0, "The most bytes that one query may hold. 0 means the process's whole budget."),
  max_bytes_before_external_join: count(0, "A hash join spills above this size. With 0, only near the memory limit."),
  max_bytes_before_external_sort: count(0, "The same for a sort, a window and a shared subquery."),
  max_bytes_before_external_group_by: count(0, "The same for GROUP BY and DISTINCT."),
  max_recursive_cte_evaluation_depth: count(
    0,
    "The most rounds of a recursive CTE. 0 means any number, or 1,000 for ClickHouse.",
  ),
  max_rows_on_caller_thread: count(20_000, "A stage with up to this many input rows skips the worker threads."),
  merge_tree_min_rows_for_concurrent_read: count(163_840, "The rows to read that earn a scan one lane."),
  merge_tree_min_bytes_for_concurrent_read: count(2_097_152, "The uncompressed bytes that earn a scan one lane."),

  // Profiles and logs
  explain_style: choice(["clickhouse", "postgres"], "The layout of a plain EXPLAIN and of EXPLAIN ANALYZE."),
  explain_hide_literals: flag(false, "explain_run, diagnose_run and plan_diff show `?` in place of each literal."),
  log_queries: flag(true, "Statements are kept in system.query_log, with their plans and profiles."),
  log_processors_profiles: flag(false, "A query's processors are listed in system.processors_profile_log."),
  log_comment: text("", "Any text, to find a query by in system.query_log."),
  query_log_max_bytes: count(33_554_432, "The size at which the logs drop their oldest entries. Set on opening."),
  profile_expressions: flag(false, "Costly functions run unfused, so that a profile has the time of each."),

  // Limits
  readonly: count(0, "1 allows only reading. 2 also allows changing settings, other than this one."),
  max_execution_time: seconds("A statement fails once it has run for this many seconds. 0 means no limit."),
  max_rows_to_read: count(0, "A statement fails once it has read more rows than this. 0 means no limit."),
  max_bytes_to_read: count(0, "A statement fails once it has read more uncompressed bytes. 0 means no limit."),
  max_result_rows: count(0, "A statement fails once its result has more rows than this. 0 means no limit."),
  max_result_bytes: count(0, "A statement fails once its result has more bytes than this. 0 means no limit."),

  // Other servers
  enable_remote_pushdown: flag(true, "Other servers filter, join, aggregate and limit, where the answer is the same."),
  enable_parallel_remotescan: flag(false, "A large table of PostgreSQL or MySQL is read on several connections."),
  remote_connection_pool_size: count(16, "The most connections that are in use at once for one login to a server."),
  write_only_to_shards: text("", "The shards, as in '2,3', that a write goes to. For the retry of one that some lack."),
  connect_timeout: count(10, "The seconds to wait for a connection to another server. 0 means no limit."),
  receive_timeout: count(300, "The seconds to wait for more of another server's answer. 0 means no limit."),

  // Storage
  max_server_memory_usage: count(0, "The most bytes for all queries and the cache of the process. Set on opening."),
  index_granularity: rowCount(8192, "The rows to a granule in a new table: the least that an index can skip."),
  use_indexes: flag(true, "Scans skip the parts and granules that an index rules out."),
  use_skip_indexes: flag(true, "Scans use skip indexes."),
  force_primary_key: flag(false, "A scan with no condition on its table's sort key is an error."),
  force_data_skipping_indices: text("", "Skip indexes, separated by commas. A scan that cannot use one is an error."),
  data_type_default_nullable: flag(false, "A declared column is nullable unless NOT NULL, whatever `semantics` says."),
  max_partitions_per_insert_block: count(10_000, "The most partitions that an insert may write to. 0 means any."),
  check_query_single_value_result: flag(false, "CHECK TABLE gives one 1 or 0, in place of a row for each part."),
  max_insert_part_rows: count(4_000_000, "An insert ends a part once it has this many rows."),
  max_insert_part_bytes: count(805_306_368, "An insert ends a part once its rows take this much memory."),

  // Formats
  format_csv_delimiter: text(
    "",
    "What separates CSV fields. If empty, it is found from the file, and a comma is written.",
  ),
  format_csv_null_representation: text("\\N", "What stands for NULL in CSV. An empty field without quotes does too."),
  format_tsv_null_representation: text("\\N", "What stands for NULL in TabSeparated."),
  input_format_csv_detect_header: flag(true, "A first row of CSV that looks like names is taken as a header."),
  input_format_tsv_detect_header: flag(true, "A first row of TabSeparated that looks like names is taken as a header."),
  input_format_csv_skip_first_lines: count(0, "The lines to pass over at the start of a CSV file."),
  input_format_tsv_skip_first_lines: count(0, "The lines to pass over at the start of a TabSeparated file."),
  input_format_csv_skip_empty_rows: flag(undefined, "A row of CSV with nothing but delimiters is no row of NULLs."),
  input_format_csv_totals_and_units: choice(
    ["", "skip", "keep"],
    "What becomes of a CSV file's row of totals or units.",
  ),
  input_format_encoding: text("", "The encoding of text files, such as 'windows-1252'. 'binary' takes any bytes."),
  input_format_decimal_separator: choice(["", ".", ","], "What stands before a fraction in a text file, if not found."),
  input_format_date_order: choice(["", "DMY", "MDY"], "How a text file means 03/04/2025, if it does not show that."),
  input_format_first_year: count(0, "Years of two digits fall in the hundred years from this one. 0 refuses them."),
  input_format_try_infer_dates: flag(true, "Text that spells dates or times gets their type."),
  engine_file_truncate_on_insert: flag(false, "INSERT INTO FUNCTION file replaces the file, rather than append."),
  use_hive_partitioning: flag(true, "A folder named key=value gives the files in it a column."),
  max_spooled_input_bytes: count(
    2 ** 38,
    "The most bytes that a statement's streams and compressed files may unpack to.",
  ),
  max_cached_file_bytes: count(
    2 ** 29,
    "A scan of Parquet files that were read before keeps its columns in the cache, if they take no more than this.",
  ),
  input_format_skip_unknown_fields: flag(undefined, "A named field that the table has no column for is dropped."),
  input_format_null_as_default: flag(undefined, "NULL read into a column that has none becomes the default value."),
  min_chunk_bytes_for_parallel_parsing: count(2_097_152, "The bytes of a text file that a lane takes at a time."),
  date_time_output_format: choice(["simple", "iso"], "Timestamps are written in their zone, or as ISO 8601 in UTC."),
  output_format_decimal_trailing_zeros: flag(false, "Decimals are written with all the digits of their scale."),
  output_format_json_quote_64bit_integers: flag(false, "JSON has integers of 64 bits or more as strings."),
  output_format_json_quote_decimals: flag(false, "JSON has decimals as strings."),
  output_format_json_quote_64bit_floats: flag(false, "JSON has Float64 numbers as strings."),
  output_format_json_quote_denormals: flag(false, "JSON has infinities and NaN as strings, not as null."),
  output_format_json_escape_forward_slashes: flag(true, "JSON has a backslash before each slash."),
  output_format_json_named_tuples_as_objects: flag(true, "JSON has tuples with names as objects, not as arrays."),
  output_format_json_array_of_rows: flag(false, "JSONEachRow is written as one JSON array."),
  output_format_csv_crlf_end_of_line: flag(false, "Lines of CSV end in CRLF."),
  output_format_tsv_crlf_end_of_line: flag(false, "Lines of TabSeparated end in CRLF."),
  output_format_csv_escape_formulas: flag(false, "CSV has a quote before text that a spreadsheet would run."),
  output_format_values_escape_quote_with_quote: flag(false, "Values doubles a quote, rather than escape it."),
  output_format_write_statistics: flag(true, "JSON documents end with the time taken and the rows read."),
  output_format_pretty_max_rows: count(1000, "The most rows that a Pretty table shows."),
  output_format_pretty_color: flag(false, "Pretty tables have bold names and underlined thousands."),
  output_format_pretty_highlight_digit_groups: flag(true, "With colour, the thousands of numbers are underlined."),
  output_format_pretty_display_footer_column_names: flag(true, "A long Pretty table repeats the names at its end."),
  output_format_pretty_max_value_width: count(10_000, "Pretty tables cut values after this many characters."),
  output_format_pretty_max_column_name_width_cut_to: count(
    24,
    "Pretty tables shorten long names to this. 0 keeps them.",
  ),
  output_format_pretty_single_large_number_tip_threshold: count(
    1_000_000,
    "Numbers above this in a Pretty table's last column are also given in words. 0 turns that off.",
  ),
  output_format_parquet_compression_method: choice(
    ["snappy", "zstd", "gzip", "brotli", "none"],
    "The codec of Parquet pages.",
  ),
  output_format_parquet_row_group_size: count(
    131_072,
    "The rows to a Parquet row group: the least that a reader can skip.",
  ),
  output_format_binary_strings: flag(false, "Parquet and Arrow declare String as bytes, not as UTF-8."),
  output_format_pretty_row_numbers: flag(true, "Pretty tables number their rows."),
} as const;

type Definitions = typeof settingDefinitions;
export type SettingName = keyof Definitions;
export type Settings = { readonly [Name in SettingName]: Definitions[Name]["initial"] };
export type Semantics = Settings["semantics"];

export const defaultSettings = Object.fromEntries(
  Object.entries(settingDefinitions).map(([name, { initial }]) => [name, initial]),
) as Settings;

/** Checks each change by name and value, and gives `settings` with them applied. */
export function withSettings(settings: Settings, changes: Readonly<Record<string, unknown>>): Settings {
  const changed: Record<string, unknown> = { ...settings };
  for (const [name, value] of Object.entries(changes)) {
    if (!Object.hasOwn(settingDefinitions, name)) {
      if (isTuningSetting(name)) continue;
      const fixed = fixedValueOf(name);
      if (fixed === String(value) || fixed === String(Number(FLAGS.get(String(value))))) continue;
      if (fixed) fail("NOT_IMPLEMENTED", `Setting ${name} can only be ${fixed} in Glasshouse, not '${value}'`);
      fail("UNKNOWN_SETTING", `Unknown setting ${name}`, { hint: didYouMean(name, Object.keys(settingDefinitions)) });
    }
    if (SET_ON_OPENING.includes(name) && settings !== defaultSettings) {
      fail("BAD_ARGUMENTS", `Setting ${name} is for all connections`, { hint: "give it when opening the database" });
    }
    const { parse, expects } = settingDefinitions[name as SettingName];
    changed[name] = parse(String(value)) ?? fail("BAD_ARGUMENTS", `Setting ${name} takes ${expects}, not '${value}'`);
  }
  return changed as Settings;
}

export const MOST_THREADS = 64;
const cores = availableParallelism();

export const threadLimit = (settings: Settings): number => Math.min(settings.max_threads || cores, MOST_THREADS);

/** Of the memory limit, for each row of a lane's blocks. Operators keep several copies, and grow by whole blocks. */
const LIMIT_BYTES_TO_A_ROW = 2048;
const FEWEST_BLOCK_ROWS = 1024;

/** Blocks in flight cannot spill, so under a small memory limit they are made smaller. */
export function blockRowsThatFit(settings: Settings): number {
  const room = (settings.max_memory_usage || Infinity) / threadLimit(settings) / LIMIT_BYTES_TO_A_ROW;
  return Math.max(FEWEST_BLOCK_ROWS, 2 ** Math.floor(Math.log2(room)));
}

export function withBlocksThatFit(settings: Settings): Settings {
  const rows = blockRowsThatFit(settings);
  return rows < settings.max_block_size ? { ...settings, max_block_size: rows } : settings;
}

/** What a function's meaning may depend on, besides its arguments. Each call keeps those that it was written under. */
export type Conventions = Readonly<{ semantics: Semantics; timeZone: string }>;

/** For expressions that an operator makes for itself. They compare as sorting does: NaN comes after every number. */
export const STANDARD: Conventions = { semantics: "standard", timeZone: "UTC" };

export function conventionsOf(settings: Settings): Conventions {
  return { semantics: settings.semantics, timeZone: settings.session_timezone };
}

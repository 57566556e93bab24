/** Ways of running a query that may change its speed, never its result. */
export const modes = {
  default: { settings: {} },
  "no-rules": { settings: { disabled_rules: "all" } },
  "one-thread": { settings: { max_threads: 1, max_rows_on_caller_thread: 0 } },
  workers: {
    settings: {
      max_threads: 3,
      max_rows_on_caller_thread: 0,
      merge_tree_min_rows_for_concurrent_read: 1,
      merge_tree_min_bytes_for_concurrent_read: 1,
      index_granularity: 4,
    },
  },
  "tiny-blocks": { settings: { max_block_size: 3, index_granularity: 2 } },
  spill: {
    settings: {
      max_bytes_before_external_join: 1,
      max_bytes_before_external_sort: 1,
      max_bytes_before_external_group_by: 1,
    },
  },
  "in-order": {
    settings: { join_algorithm: "merge", aggregation_algorithm: "streaming", sort_algorithm: "in_order" },
  },
  loops: { settings: { join_algorithm: "nested_loop", sort_algorithm: "full", access_path: "table_scan" } },
  indexes: { settings: { join_algorithm: "lookup", access_path: "index" } },
  reopen: { settings: {}, reopens: true },
};

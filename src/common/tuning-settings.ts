/**
 * ClickHouse's settings that choose how it works, never what it answers. They are accepted and have no effect, so that
 * its users' scripts and drivers run unchanged. A name that ends in `*` stands for all that start so.
 */
const TUNING_SETTINGS = [
  // Switches of its optimizer and compiler.
  `optimize_* query_plan_* compile_* min_count_to_compile_* convert_query_to_cnf count_distinct_optimization
   cross_to_inner_join_rewrite enable_optimize_predicate_expression* allow_push_predicate_* enable_early_constant_folding
   enable_scalar_subquery_optimization enable_multiple_prewhere_read_steps move_all_conditions_to_prewhere
   move_primary_key_columns_to_end_of_prewhere allow_reorder_prewhere_conditions short_circuit_function_evaluation*
   correlated_subqueries_* allow_general_join_planning allow_statistics* allow_statistic_optimize use_statistics*
   allow_aggregate_partitions_independently force_aggregate_partitions_independently enable_lazy_columns_replication
   use_top_k_dynamic_filtering enable_join_runtime_filters join_runtime_* use_join_disjunctions_push_down
   rewrite_count_distinct_if_with_count_distinct_implementation enable_software_prefetch_in_aggregation
   collect_hash_table_stats_* use_hash_table_stats_for_join_reordering enable_vertical_final split_intersecting_parts_*
   split_parts_ranges_* read_in_order_* allow_simdjson allow_hyperscan rewrite_in_to_join do_not_merge_across_partitions_select_final`,
  // Which indexes and caches it consults.
  `use_skip_indexes* use_primary_key use_partition_pruning use_index_for_in_with_subqueries* use_query_condition_cache
   use_uncompressed_cache use_query_cache use_page_cache_* enable_filesystem_cache* filesystem_prefetch* schema_inference_use_cache_*
   analyze_index_with_space_filling_curves secondary_indices_enable_bulk_filtering materialize_skip_indexes_on_insert
   materialize_statistics_on_insert enable_shared_storage_snapshot_in_query max_reverse_dictionary_lookup_cache_size_bytes`,
  // The sizes of its blocks, buffers and tables, its threads, and when it spills.
  `max_insert_threads max_final_threads max_parsing_threads max_streams_* max_threads_for_indexes max_insert_block_size
   min_insert_block_size_* preferred_block_size_bytes preferred_max_column_in_block_size_bytes max_joined_block_size_*
   min_joined_block_size_* max_read_buffer_size* min_compress_block_size max_compress_block_size merge_tree_*
   group_by_two_level_* max_bytes_before_* max_bytes_ratio_before_* aggregation_in_order_max_block_bytes
   aggregation_memory_efficient_merge_threads partial_merge_join_* grace_hash_join_* parallel_hash_join_threshold
   join_on_disk_max_files_to_merge join_to_sort_* join_output_by_rowlist_perkey_rows_threshold cross_join_min_*
   max_rows_in_set_to_optimize_join default_max_bytes_in_join temporary_files_* max_untracked_memory min_bytes_to_use_*
   local_filesystem_read_* remote_filesystem_read_* storage_file_read_method low_cardinality_* use_concurrency_control
   input_format_parallel_parsing output_format_parallel_formatting parallel_view_processing parallelize_output_from_storages
   use_async_executor_for_materialized_views input_format_values_deduce_templates_of_expressions priority os_thread_priority
   input_format_values_interpret_expressions output_format_pretty_squash_*`,
  // Waiting and replicas: here every write is done when it returns, and there is one copy.
  `mutations_sync alter_sync replication_alter_partitions_sync lightweight_deletes_sync lightweight_delete_mode
   apply_mutations_on_fly apply_patches_on_merge async_insert* wait_for_async_insert* insert_quorum* select_sequential_consistency
   database_atomic_wait_for_drop_and_detach_synchronously database_replicated_* insert_keeper_* lock_acquire_timeout
   enable_parallel_replicas parallel_replicas_* max_parallel_replicas automatic_parallel_replicas_* serialize_query_plan
   cluster_for_parallel_replicas prefer_localhost_replica distributed_aggregation_memory_efficient distributed_ddl_*
   distributed_foreground_insert insert_distributed_sync ignore_drop_queries_probability`,
  // Its own logs and profilers.
  `send_logs_* log_queries* log_query_* log_profile_events log_processors_profiles log_formatted_queries query_profiler_*
   memory_profiler_* opentelemetry_* calculate_text_stack_trace interactive_delay`,
  // Gates before features that here are either always on or a clear error.
  `allow_experimental_* allow_suspicious_* allow_deprecated_* allow_nondeterministic_* allow_introspection_functions
   allow_create_index_without_type allow_materialized_view_with_bad_select allow_not_comparable_types_in_*
   allow_drop_detached allow_dynamic_type_in_join_keys enable_analyzer enable_json_type enable_dynamic_type enable_variant_type enable_time_time64_type
   enable_lightweight_* enable_full_text_index enable_global_with_statement enable_materialized_cte
   joined_subquery_requires_alias`,
];

let pattern: RegExp | undefined;

export function isTuningSetting(name: string): boolean {
  pattern ??= new RegExp(`^(?:${TUNING_SETTINGS.join(" ").split(/\s+/).join("|").replaceAll("*", "\\w*")})$`);
  return pattern.test(name) && !CHANGE_RESULTS.has(name);
}

/** These fit a pattern above, but an answer or an error depends on them. */
const CHANGE_RESULTS = new Set([
  "optimize_on_insert",
  "optimize_throw_if_noop",
  "optimize_trivial_approximate_count_query",
]);

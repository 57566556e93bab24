/**
 * ClickHouse's settings that could change an answer, and of whose values Glasshouse has one. A script may ask for that
 * value. To accept any other would be to answer differently from what was asked.
 */
const BY_VALUE = {
  0: `use_variant_as_common_type optimize_on_insert use_legacy_to_time
      optimize_throw_if_noop exact_rows_before_limit implicit_select force_index_by_date
      force_optimize_projection empty_result_for_aggregation_by_empty_set least_greatest_legacy_null_behavior
      validate_enum_literals_in_operators input_format_allow_errors_num input_format_allow_errors_ratio
      input_format_try_infer_variants output_format_pretty_fallback_to_vertical max_rows_to_group_by max_rows_to_sort
      max_bytes_to_sort max_rows_in_join max_bytes_in_join max_rows_in_set max_bytes_in_set max_rows_in_distinct
      max_bytes_in_distinct max_columns_to_read max_temporary_columns max_temporary_non_const_columns max_rows_to_read_leaf`,
  1: "flatten_nested apply_deleted_mask apply_patch_parts input_format_try_infer_integers enable_scopes_for_with_statement",
  throw: `read_overflow_mode read_overflow_mode_leaf result_overflow_mode timeout_overflow_mode group_by_overflow_mode
      sort_overflow_mode join_overflow_mode set_overflow_mode distinct_overflow_mode`,
};

export const fixedValueOf = (name: string): string | undefined =>
  Object.entries(BY_VALUE).find(([, names]) => names.split(/\s+/).includes(name))?.[0];

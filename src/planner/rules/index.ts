import type { Rule } from "../rule.js";
import { addRuntimeFilters } from "./add-runtime-filters.js";
import { answerFromStatistics } from "./answer-from-statistics.js";
import { carryFiltersAcrossJoins } from "./carry-filters-across-joins.js";
import { chooseBuildSide } from "./choose-build-side.js";
import { decorrelate } from "./decorrelate.js";
import { delayProjections } from "./delay-projections.js";
import { deriveFiltersFromOr } from "./derive-filters-from-or.js";
import { dropDependentKeys } from "./drop-dependent-keys.js";
import { equalitiesToIn } from "./equalities-to-in.js";
import { factorDisjunctions } from "./factor-disjunctions.js";
import { factorSums } from "./factor-sums.js";
import { fetchLate } from "./fetch-late.js";
import { filterCommonTables } from "./filter-common-tables.js";
import { findJoinKeys } from "./find-join-keys.js";
import { foldConstants } from "./fold-constants.js";
import { fuseTopN } from "./fuse-top-n.js";
import { inlineCommonTables } from "./inline-common-tables.js";
import { limitGroups } from "./limit-groups.js";
import { lowerSetOperations } from "./lower-set-operations.js";
import { marksToSemiJoins } from "./marks-to-semi-joins.js";
import { mergeProjections } from "./merge-projections.js";
import { omitUsedUpColumns } from "./omit-used-up-columns.js";
import { orderFilters } from "./order-filters.js";
import { pruneColumns } from "./prune-columns.js";
import { pushDownFilters } from "./push-down-filters.js";
import { pushDownLimits } from "./push-down-limits.js";
import { pushTopNThreshold } from "./push-top-n-threshold.js";
import { removeEmptySteps } from "./remove-empty-steps.js";
import { removeProjections } from "./remove-projections.js";
import { reorderJoins } from "./reorder-joins.js";
import { reuseExpressions } from "./reuse-expressions.js";
import { shareAggregates } from "./share-aggregates.js";
import { simplifyConditions } from "./simplify-conditions.js";
import { simplifyJoins } from "./simplify-joins.js";

/** In the order in which they run. A rule may appear twice. */
export const rules: readonly Rule[] = [
  // Simplify what was written.
  lowerSetOperations,
  foldConstants,
  simplifyConditions,
  factorDisjunctions,
  equalitiesToIn,
  marksToSemiJoins,
  decorrelate,
  inlineCommonTables,
  pruneColumns,
  removeProjections,
  simplifyJoins,
  // Remove rows early.
  pushDownFilters,
  deriveFiltersFromOr,
  carryFiltersAcrossJoins,
  filterCommonTables,
  removeEmptySteps,
  // A column that only a condition read may now be unused, and its projection in the way of the join order.
  { ...pruneColumns, on: ["join"] },
  { ...removeProjections, on: ["join"] },
  mergeProjections,
  // Do less for each row.
  dropDependentKeys,
  factorSums,
  shareAggregates,
  answerFromStatistics,
  pushDownLimits,
  limitGroups,
  fuseTopN,
  delayProjections,
  mergeProjections,
  reuseExpressions,
  // Decide how to run it. From here on steps carry hints that other rules must not disturb.
  reorderJoins,
  findJoinKeys,
  chooseBuildSide,
  addRuntimeFilters,
  pushTopNThreshold,
  fetchLate,
  orderFilters,
  omitUsedUpColumns,
];

import type { Rule } from "../rule.js";
import { addRuntimeFilters } from "./add-runtime-filters.js";
import { aggregateBelowJoins } from "./aggregate-below-joins.js";
import { answerFromStatistics } from "./answer-from-statistics.js";
import { buildOnceInRecursion } from "./build-once-in-recursion.js";
import { carryFiltersAcrossJoins } from "./carry-filters-across-joins.js";
import { chooseAccessPath } from "./choose-access-path.js";
import { chooseAggregation } from "./choose-aggregation.js";
import { chooseBuildSide } from "./choose-build-side.js";
import { chooseJoinAlgorithm } from "./choose-join-algorithm.js";
import { chooseSort } from "./choose-sort.js";
import { decorrelate } from "./decorrelate.js";
import { delayProjections } from "./delay-projections.js";
import { deriveFiltersFromOr } from "./derive-filters-from-or.js";
import { distribute } from "./distribute.js";
import { dropDependentKeys } from "./drop-dependent-keys.js";
import { dropDeterminedKeys } from "./drop-determined-keys.js";
import { equalitiesToIn } from "./equalities-to-in.js";
import { factorDisjunctions } from "./factor-disjunctions.js";
import { factorSums } from "./factor-sums.js";
import { fetchLate } from "./fetch-late.js";
import { filterCommonTables } from "./filter-common-tables.js";
import { findJoinKeys } from "./find-join-keys.js";
import { foldConstants } from "./fold-constants.js";
import { fuseTopN } from "./fuse-top-n.js";
import { groupByBranches } from "./group-by-branches.js";
import { groupWholePartitions } from "./group-whole-partitions.js";
import { inlineCommonTables } from "./inline-common-tables.js";
import { inlineSingleRows } from "./inline-single-rows.js";
import { joinAcrossServers } from "./join-across-servers.js";
import { limitByBeforeSort } from "./limit-by-before-sort.js";
import { limitGroups } from "./limit-groups.js";
import { limitWindows } from "./limit-windows.js";
import { lowerSetOperations } from "./lower-set-operations.js";
import { marksToSemiJoins } from "./marks-to-semi-joins.js";
import { mergeProjections } from "./merge-projections.js";
import { omitUsedUpColumns } from "./omit-used-up-columns.js";
import { orderFilters } from "./order-filters.js";
import { pruneColumns } from "./prune-columns.js";
import { pushDownFilters } from "./push-down-filters.js";
import { pushDownLimits } from "./push-down-limits.js";
import { pushDownToRemotes } from "./push-down-to-remotes.js";
import { pushDownTopN } from "./push-down-top-n.js";
import { pushTopNThreshold } from "./push-top-n-threshold.js";
import { reduceQuantifiedComparisons } from "./reduce-quantified-comparisons.js";
import { reduceUnreadJoins } from "./reduce-unread-joins.js";
import { removeEmptySteps } from "./remove-empty-steps.js";
import { removeGroupings } from "./remove-groupings.js";
import { removeProjections } from "./remove-projections.js";
import { removeSorts } from "./remove-sorts.js";
import { reorderJoins } from "./reorder-joins.js";
import { reuseExpressions } from "./reuse-expressions.js";
import { shareAggregates } from "./share-aggregates.js";
import { shareSubplans } from "./share-subplans.js";
import { simplifyConditions } from "./simplify-conditions.js";
import { simplifyJoins } from "./simplify-joins.js";
import { splitOrJoins } from "./split-or-joins.js";
import { splitRemoteScans } from "./split-remote-scans.js";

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
  limitByBeforeSort,
  removeSorts,
  { ...answerFromStatistics, on: ["join"] },
  inlineSingleRows,
  // Remove rows early.
  pushDownFilters,
  deriveFiltersFromOr,
  carryFiltersAcrossJoins,
  filterCommonTables,
  reduceQuantifiedComparisons,
  removeEmptySteps,
  // A column that only a condition read may now be unused, and its projection in the way of the join order.
  { ...pruneColumns, on: ["join"] },
  { ...removeProjections, on: ["join"] },
  mergeProjections,
  // Do less for each row.
  groupWholePartitions,
  { ...pruneColumns, on: ["cte"] },
  dropDependentKeys,
  removeGroupings,
  factorSums,
  shareAggregates,
  answerFromStatistics,
  distribute,
  splitRemoteScans,
  pushDownLimits,
  limitGroups,
  fuseTopN,
  delayProjections,
  limitWindows,
  pushDownTopN,
  mergeProjections,
  pushDownToRemotes,
  reuseExpressions,
  // Decide how to run it. From here on steps carry hints that other rules must not disturb.
  reorderJoins,
  splitOrJoins,
  findJoinKeys,
  chooseBuildSide,
  shareSubplans,
  aggregateBelowJoins,
  dropDeterminedKeys,
  reduceUnreadJoins,
  chooseAccessPath,
  { ...mergeProjections, on: ["aggregate"] },
  joinAcrossServers,
  groupByBranches,
  chooseJoinAlgorithm,
  buildOnceInRecursion,
  chooseAggregation,
  chooseSort,
  addRuntimeFilters,
  pushTopNThreshold,
  fetchLate,
  orderFilters,
  omitUsedUpColumns,
];

CREATE TABLE visit (id UInt32 NOT NULL, page String NOT NULL, ms Int32, tags Array(String) NOT NULL, hits Map(String, UInt8) NOT NULL) ORDER BY id;
INSERT INTO visit VALUES
  (1, 'home', 10, ['a', 'b'], {'x': 1}), (2, 'home', 30, ['b'], {'x': 2, 'y': 200}), (3, 'cart', NULL, [], {}),
  (4, 'cart', 50, ['c', 'b', 'c'], {'y': 200}), (5, 'home', 20, ['a'], {'z': 0});

SELECT sumIf(ms, page = 'home'), countIf(ms > 15), uniqIf(page, id > 4), uniqExactIf(page, id < 4), count_if(id = 1) FROM visit;
----
60 | 3 | 1 | 2 | 1

SELECT countArray(tags), uniqArray(tags), maxArray(tags), topKArray(1)(tags), arraySort(groupUniqArrayArrayIf(tags, id < 3)) FROM visit;
----
7 | 3 | c | ['b'] | ['a','b']

SELECT sumMap(hits), countMap(hits), maxForEach(tags), sumMap(mapKeys(hits), mapValues(hits)) FROM visit;
----
{'x':3,'y':400,'z':0} | {'x':2,'y':2,'z':1} | ['c','b','c'] | (['x','y'],[3,400])

SELECT sumResample(1, 8, 2)(ms, id), countArgMax(page), sumDistinct(length(page)) FROM visit;
----
[40,50,20,NULL] | 3 | 4

SELECT countOrNull(id), maxOrDefault(id), avgOrDefault(id), groupArray(id), uniq(id) FROM visit WHERE id > 9;
----
NULL | 0 | 0 | [] | 0

SELECT max(tags), argMin(tags, ms), argMax(id, (page, id)), min((page, ms)) FROM visit;
----
['c','b','c'] | ['a','b'] | 5 | ('cart',50)

SELECT hits['y'] > 0, count() FROM visit GROUP BY map('y', hits['y']), 1 ORDER BY 2;
----
true | 2
NULL | 3

-- States survive being stored, and merge to what the rows themselves give.
CREATE TABLE summary (
  page String, total AggregateFunction(sum, Nullable(Int32)), seen AggregateFunction(uniq, UInt32),
  times AggregateFunction(quantiles(0, 1), Nullable(Int32)), slowest AggregateFunction(argMax, UInt32, Nullable(Int32)),
  labels AggregateFunction(groupArrayArray, Array(String)), spread AggregateFunction(varPop, UInt32)
) ORDER BY tuple();
INSERT INTO summary SELECT page, sumState(ms), uniqState(id), quantilesState(0, 1)(ms), argMaxState(id, ms),
  groupArrayArrayState(tags), varPopState(id) FROM visit GROUP BY page, id % 2;

SELECT sumMerge(total), uniqMerge(seen), quantilesMerge(0, 1)(times), medianMerge(times), argMaxMerge(slowest),
  arraySort(groupArrayArrayMerge(labels)), varPopMerge(spread) FROM summary;
----
110 | 5 | [10,50] | 25 | 4 | ['a','a','b','b','b','c','c'] | 2

SELECT page, finalizeAggregation(sumMergeState(total)), uniqMergeIf(seen, page = 'home') FROM summary GROUP BY page ORDER BY page;
----
cart | 50 | 0
home | 60 | 3

-- A condition only chooses rows, so its state fits a column of the plain function.
CREATE TABLE sums (total AggregateFunction(sum, Int32)) ORDER BY tuple();
INSERT INTO sums SELECT sumIfState(ms, id < 3) FROM visit;
SELECT finalizeAggregation(total) FROM sums;
----
40

SELECT maxMerge(total) FROM summary;
---- error ILLEGAL_TYPE_OF_ARGUMENT takes a state of max

INSERT INTO sums SELECT maxState(ms) FROM visit;
---- error CANNOT_CONVERT_TYPE

SELECT finalizeAggregation(CAST('\x01' AS AggregateFunction(avg, UInt8)));
---- error INCORRECT_DATA do not fit its type

SELECT sumForEach(tags) FROM visit;
---- error ILLEGAL_TYPE_OF_ARGUMENT takes a number

SELECT argMaxArray(tags, [1]) FROM visit;
---- error SIZES_OF_ARRAYS_DONT_MATCH

SELECT quantile(1.5)(ms) FROM visit;
---- error PARAMETER_OUT_OF_BOUND from 0 to 1

SELECT id, arrayReduce('uniqExact', tags), arrayReduce('groupConcat(''/'')', [id, 7]) FROM visit WHERE id IN (3, 4) ORDER BY id;
----
3 | 0 | 3/7
4 | 2 | 4/7

-- The steps 1 and 2 follow each other within 1, but step 3 comes too late.
SELECT windowFunnel(1)(id, ms = 10, ms = 30, ms = 50), windowFunnel(3)(id, ms = 10, ms = 30, ms = 50),
  sequenceCount('(?1)(?2)')(id, page = 'cart', page = 'home') FROM visit;
----
2 | 3 | 1

SELECT id, uniq(page) OVER (ORDER BY id), groupArray(ms) OVER (ORDER BY id ROWS 1 PRECEDING) FROM visit ORDER BY id;
----
1 | 1 | [10]
2 | 1 | [10,30]
3 | 2 | [30]
4 | 2 | [50]
5 | 2 | [50,20]

SELECT sumArray(NULL) FROM visit;
---- error ILLEGAL_TYPE_OF_ARGUMENT arrays

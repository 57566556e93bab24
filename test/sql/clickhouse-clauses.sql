SET semantics = 'clickhouse';
CREATE TABLE visit (id UInt8, pages Array(String), seconds Array(UInt8), point Tuple(x UInt8, y UInt8)) ORDER BY id;
INSERT INTO visit VALUES (1, ['a', 'b'], [3, 4], (10, 20)), (2, [], [], (30, 40));

SELECT id, pages, s, seconds FROM visit ARRAY JOIN pages, seconds AS s ORDER BY s;
----
1 | a | 3 | [3,4]
1 | b | 4 | [3,4]

SELECT id, s FROM visit LEFT ARRAY JOIN seconds AS s ORDER BY s;
----
2 | 0
1 | 3
1 | 4

-- Calls that are written alike are one; others multiply.
SELECT count(), sum(a = b) FROM (SELECT arrayJoin([1, 2]) AS a, arrayJoin([1, 2]) AS b, arrayJoin([1, 2, 3]));
----
6 | 6

SELECT arrayJoin(seconds) % 2 AS odd, count() FROM visit WHERE odd = 1 GROUP BY odd;
----
1 | 1

SELECT arrayMap(x -> x + id, seconds) AS later, count() FROM visit GROUP BY arrayMap(x -> x + id, seconds) ORDER BY later;
----
[] | 1
[4,5] | 1

-- An alias keeps its meaning inside a lambda whose parameter hides a column.
SELECT id + 1 AS next, arrayMap(id -> id * next, seconds) FROM visit ORDER BY next LIMIT 1;
----
2 | [6,8]

SELECT arrayFilter(x -> x IN (SELECT id FROM visit), [0, 1, 2, 3]);
----
[1,2]

WITH x -> x * 2 AS twice SELECT twice(twice(3)), arrayMap(twice, [1]);
----
12 | [2]

SELECT pages.size0, point.y, untuple(point) AS p FROM visit WHERE id = 1;
---- names
pages.size0 | point.y | p.x | p.y
2 | 20 | 10 | 20

SELECT COLUMNS('s$') APPLY length APPLY sum, * EXCEPT (pages, seconds, point) APPLY (x -> max(x) + 1) FROM visit;
---- names
sum(length(pages)) | sum(length(seconds)) | plus(max(id), 1)
2 | 2 | 3

SELECT * EXCEPT STRICT (nothing) FROM visit;
---- error BAD_ARGUMENTS no column nothing

-- A scalar subquery is a constant, and several columns are a tuple.
SELECT count(), (SELECT min(id), max(id) FROM visit).2 FROM numbers(assumeNotNull((SELECT sum(id) FROM visit)));
----
3 | 2

SELECT (SELECT id FROM visit);
---- error INCORRECT_RESULT_OF_SCALAR_SUBQUERY gives more

SELECT id * 2 AS n, point.x AS x FROM visit ORDER BY n WITH FILL TO 6 INTERPOLATE (x AS x + 1);
----
2 | 10
3 | 11
4 | 30
5 | 31

SELECT id FROM visit ORDER BY id WITH FILL STEP -1;
---- error INVALID_WITH_FILL_EXPRESSION

SELECT number, id FROM numbers(3) AS n SEMI LEFT JOIN visit ON id > number AND id = 2 ORDER BY number;
----
0 | 2
1 | 2

SELECT number, id FROM numbers(3) AS n ANTI LEFT JOIN visit ON id = number;
----
0 | 0

SELECT number, id FROM numbers(4) AS n ASOF LEFT JOIN visit ON id <= number AND id * 0 = number * 0 ORDER BY number;
----
0 | 0
1 | 1
2 | 2
3 | 2

SELECT * FROM (SELECT id FROM visit ORDER BY id DESC) AS v PASTE JOIN numbers(5) AS n;
----
2 | 0
1 | 1

SELECT 1 UNION SELECT 1;
---- error EXPECTED_ALL_OR_DISTINCT

SELECT id, count() FROM visit GROUP BY id WITH ROLLUP ORDER BY id;
----
0 | 2
1 | 1
2 | 1

SELECT id, count() FROM visit GROUP BY id WITH ROLLUP ORDER BY id DESC LIMIT 1 OFFSET 2 SETTINGS group_by_use_nulls = 1;
----
NULL | 2

SELECT NULL IN (1, NULL), nullIn(NULL, (1, 2)) SETTINGS transform_null_in = 1;
----
1 | 0

SELECT sum(id), count() FROM visit WHERE 0 SETTINGS aggregate_functions_null_for_empty = 1;
----
NULL | 0

SELECT currentDatabase(), getSetting('max_block_size') SETTINGS max_block_size = 77, optimize_read_in_order = 0;
----
default | 77

SELECT 1 SETTINGS optimise_everything = 1;
---- error UNKNOWN_SETTING optimise_everything

SELECT count() FROM (EXPLAIN SYNTAX SELECT 1 FROM visit);
----
2

SELECT sum(number) FROM numbers(999999999990, 20) WHERE number BETWEEN 1000000000000 AND 1000000000001;
----
2000000000001

SELECT NULL IN (id), nullIf(id, 1) NOT IN (SELECT 5), id IN (SELECT NULL) FROM visit ORDER BY id;
----
NULL | NULL | 0
NULL | 1 | 0

SELECT x FROM (SELECT arrayJoin([1, nan, NULL, 2]) AS x) ORDER BY x DESC;
----
2
1
nan
NULL

SELECT * EXCEPT (pages, seconds, point) REPLACE (id * 10 AS id) FROM visit WHERE id > 10;
----
20

SELECT number + 1 AS id, point.x FROM numbers(1) AS n JOIN visit USING (id);
----
1 | 10

CREATE VIEW after AS SELECT id FROM visit WHERE id > {least:UInt8};

SELECT * FROM default.after(least = 0 + 1);
----
2

SELECT * FROM after(most = 1);
---- error UNKNOWN_QUERY_PARAMETER needs a value for least

SET param_least = 1;

SELECT {least:UInt8} + 1;
----
2

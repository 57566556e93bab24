CREATE TABLE t (n INTEGER, x DOUBLE);
INSERT INTO t VALUES (3, 'nan'), (1, 2), (NULL, -1), (2, NULL);

SELECT n FROM t ORDER BY n SETTINGS limit = 2, offset = 1;
----
2
3

SELECT n FROM t ORDER BY n DESC LIMIT 2 SETTINGS limit = 5, offset = 1;
----
2

-- They cut the result, not what a write reads.
CREATE TABLE copy (n INTEGER);
SET limit = 1;
INSERT INTO copy SELECT n FROM t;
SELECT count() FROM (SELECT n FROM copy);
----
4

SET limit = 0;
SELECT n, x, (n, -n) FROM t WHERE n IS NOT NULL ORDER BY n SETTINGS extremes = 1;
----
1 | 2 | (1,-1)
2 | NULL | (2,-2)
3 | nan | (3,-3)
(empty)
1 | 2 | (1,-3)
3 | 2 | (3,-1)

SELECT n, count() FROM t GROUP BY n WITH TOTALS HAVING n = 1 SETTINGS totals_mode = 'before_having';
----
1 | 1
(empty)
NULL | 4

SELECT pair.b FROM (SELECT (n, x AS b) AS pair FROM t WHERE n = 1) SETTINGS enable_named_columns_in_function_tuple = 1;
----
2

EXPLAIN QUERY TREE SELECT count(DISTINCT n) FROM t SETTINGS count_distinct_implementation = 'uniq';
---- contains
function_name: uniq,

SET read_overflow_mode = 'throw', flatten_nested = true;
SET read_overflow_mode = 'break';
---- error NOT_IMPLEMENTED can only be throw

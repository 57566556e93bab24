-- also: duckdb
CREATE TABLE a (n INTEGER, s VARCHAR);
CREATE TABLE b (n BIGINT, s VARCHAR);
INSERT INTO a VALUES (1, 'x'), (1, 'x'), (1, 'x'), (2, NULL), (2, NULL), (3, 'z');
INSERT INTO b VALUES (1, 'x'), (2, NULL), (2, NULL), (5000000000, 'w');

SELECT * FROM a UNION SELECT * FROM b ORDER BY n DESC LIMIT 3;
----
5000000000 | w
3 | z
2 | NULL

SELECT count(*) FROM (SELECT * FROM a UNION ALL SELECT * FROM b);
----
10

SELECT * FROM a INTERSECT SELECT * FROM b ORDER BY 1;
----
1 | x
2 | NULL

SELECT * FROM a INTERSECT ALL SELECT * FROM b ORDER BY 1;
----
1 | x
2 | NULL
2 | NULL

SELECT * FROM a EXCEPT SELECT * FROM b;
----
3 | z

SELECT * FROM a EXCEPT ALL SELECT * FROM b EXCEPT ALL SELECT 1, 'x' ORDER BY 1;
----
1 | x
3 | z

-- A sort key may repeat an item of a select list.
SELECT a.n FROM a UNION SELECT b.n FROM b ORDER BY a.n LIMIT 2 OFFSET 1;
----
2
3

-- Only a query in parentheses keeps its own LIMIT.
(SELECT n FROM a ORDER BY n DESC LIMIT 1) UNION ALL (SELECT n FROM b ORDER BY n LIMIT 1) ORDER BY n;
----
1
3

SELECT 1 AS n UNION SELECT NULL UNION SELECT 2.5 ORDER BY 1;
----
1
2.5
NULL

SELECT DATE '2024-02-29' AS d UNION SELECT '2024-02-29';
----
2024-02-29

SELECT 1 AS x, 2 AS y UNION ALL BY NAME SELECT 3 AS z, 4 AS x ORDER BY x;
---- names
x | y | z
1 | 2 | NULL
4 | NULL | 3

SELECT n FROM a UNION SELECT n, s FROM b;
---- error UNION_ALL_RESULT_STRUCTURES_MISMATCH 1 and 2 columns

SELECT * FROM (VALUES (1, 'one'), (300, NULL)) AS v (n, word) ORDER BY n;
---- names
n | word
1 | one
300 | NULL

VALUES (2), (1), ((SELECT max(n) FROM a)) ORDER BY 1 DESC;
----
3
2
1

VALUES (1), (2, 3);
---- error NUMBER_OF_COLUMNS_DOESNT_MATCH 1 and 2 values

SELECT b.n, v.x FROM b, LATERAL (VALUES (b.n), (-b.n)) AS v (x) WHERE b.s = 'x' ORDER BY 2;
----
1 | -1
1 | 1

WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 300) SELECT count(*), max(n) FROM counter;
----
300 | 300

-- UNION ends a cycle.
WITH RECURSIVE ring (n) AS (SELECT 0 UNION SELECT (n + 3) % 9 FROM ring) SELECT n FROM ring ORDER BY n;
----
0
3
6

-- The step may bring NULLs that the start has not.
WITH RECURSIVE walk (n, s) AS (SELECT 1, 'start' UNION SELECT b.n, b.s FROM walk JOIN b ON b.n = walk.n + 1)
SELECT * FROM walk ORDER BY n;
----
1 | start
2 | NULL

-- A common table gives the same rows to each reader.
WITH r AS (SELECT random() AS x FROM a) SELECT count(*) FROM r AS p WHERE x IN (SELECT x FROM r);
----
6

WITH totals AS (SELECT s, sum(n) AS total FROM a GROUP BY s), best AS (SELECT max(total) AS top FROM totals)
SELECT (SELECT count(*) FROM totals), p.top + q.top FROM best AS p, best AS q;
----
3 | 8

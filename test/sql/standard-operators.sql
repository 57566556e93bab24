-- also: duckdb
CREATE TABLE t (n INTEGER, s VARCHAR, p VARCHAR);
INSERT INTO t VALUES (1, '5%', '5!%'), (2, '5\a', '5\_'), (3, '5!', '5!!'), (0, '55', '5!%'), (NULL, NULL, '%');

SELECT n, s LIKE p ESCAPE '!', s NOT ILIKE '5.%' ESCAPE '.', s LIKE '5\_' ESCAPE '' FROM t ORDER BY n;
----
0 | false | true | false
1 | true | false | false
2 | true | true | true
3 | true | true | false
NULL | NULL | NULL | NULL

SELECT s LIKE p ESCAPE 'ab' FROM t;
---- error BAD_ARGUMENTS one character

SELECT -- not duckdb
  n, s LIKE ANY ('%a', '%!'), s NOT LIKE ALL (ARRAY['55', '%!']) FROM t ORDER BY n;
----
0 | false | false
1 | false | true
2 | true | true
3 | true | false
NULL | NULL | NULL

SELECT ~5, 1 << 10, [1, 2] @> [2], [1, 2] <@ [2], [1, 2] && [2, 3], len([x * 2 FOR x IN [1, 2, 3] IF x > 1]);
----
-6 | 1024 | true | false | true | 2

SELECT -- not duckdb
  (NULL, NULL) IS NULL, (1, NULL) IS NULL, (1, NULL) IS NOT NULL, (1, 2) IS NOT NULL;
----
true | false | false | true

-- Periods that only touch do not overlap. The ends may come in either order.
SELECT -- not duckdb
  (DATE '2024-01-01', DATE '2024-01-10') OVERLAPS (DATE '2024-01-20', DATE '2024-01-09'),
  (DATE '2024-01-01', INTERVAL 9 DAY) OVERLAPS (DATE '2024-01-10', DATE '2024-01-20'),
  (DATE '2024-01-01', DATE '2024-01-01') OVERLAPS (DATE '2024-01-01', DATE '2024-01-02'),
  (DATE '2024-01-05', NULL) OVERLAPS (DATE '2024-01-01', DATE '2024-01-10'),
  (DATE '2023-01-05', NULL) OVERLAPS (DATE '2024-01-01', DATE '2024-01-10');
----
true | false | true | true | NULL

SELECT -- not duckdb
  DATE '2024-01-31' + INTERVAL '1-2' YEAR TO MONTH, toDateTime('2024-01-03 00:00:00') + INTERVAL '-1 02:30' DAY TO MINUTE;
----
2025-03-31 | 2024-01-01 21:30:00

SELECT -- not duckdb
  INTERVAL '1' YEAR TO MONTH;
---- error SYNTAX_ERROR for each field

SELECT * EXCLUDE (p) RENAME (n AS id) FROM t WHERE s COLLATE "C" = '55';
---- names
id | s
0 | 55

SELECT n, i FROM t, generate_series(1, t.n) AS g (i) WHERE n < 3 ORDER BY n, i;
----
1 | 1
2 | 1
2 | 2

SELECT -- not duckdb
  n FROM t WHERE n < 2 MINUS SELECT 1;
----
0

SELECT -- not duckdb
  (MAP {'a': 1})['a'];
----
1

-- skip: tiny-blocks
-- Which groups a LIMIT without ORDER BY gives is open, but each must be whole.
CREATE TABLE t AS SELECT number % 20000 AS k, nullIf(number % 2, 0) AS odd, toString(number % 20000) AS s FROM numbers(60000);

SELECT count(), count(DISTINCT k), min(n), max(n) FROM (SELECT k, s, count() AS n FROM t GROUP BY k, s LIMIT 5 OFFSET 2);
----
5 | 5 | 3 | 3

SELECT count(), min(n), max(n) FROM (SELECT k, odd, count() AS n FROM t WHERE k % 4 = 0 GROUP BY k, odd LIMIT 2);
----
2 | 3 | 3

SELECT count() FROM (SELECT DISTINCT odd FROM t LIMIT 10);
----
2

-- The empty grouping set makes a row even of no rows, for each row of the query around it.
CREATE TABLE t (n INTEGER NOT NULL);
INSERT INTO t VALUES (1), (2);

SELECT t.n, below, total FROM t, LATERAL (SELECT u.n AS below, count() AS total FROM t u WHERE u.n < t.n GROUP BY ROLLUP (u.n));
---- unordered
1 | NULL | 0
2 | 1 | 1
2 | NULL | 1

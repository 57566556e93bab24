-- also: duckdb
-- skip: tiny-blocks, loops
-- A nested loop would try ten billion pairs. joins-clustered-keys.sql has this join at a size for it.
CREATE TABLE digits (d INTEGER);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE n AS SELECT CAST(a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d AS INTEGER) AS i
FROM digits a, digits b, digits c, digits e, digits f;

-- Every 40th number, twice: too sparse for an array, and enough rows for two lanes to index.
SELECT count(*), sum(a.i) FROM n a LEFT JOIN (SELECT (i % 50000) * 40 AS k FROM n) b ON a.i * 20 = b.k;
----
150000 | 7499900000

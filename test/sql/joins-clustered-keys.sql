-- also: duckdb
-- skip: tiny-blocks
-- Keys that are sparse, in order or not, and on either side of the build side's range.
-- Granules of four rows, as one mode has them, would take most of the time.
SET -- not duckdb
  index_granularity = 512;
CREATE TABLE digits (d INTEGER);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE n AS SELECT CAST(a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d AS INTEGER) AS i
FROM digits a, digits b, digits c, digits e, digits f;
CREATE TABLE facts AS SELECT i - 50000 AS rising, (i * 7919) % 100000 - 50000 AS mixed, i % 100 AS few,
  CASE WHEN i % 200 <> 0 THEN i - 50000 END AS gappy FROM n ORDER BY i;
CREATE TABLE wanted AS SELECT i * 100 - 20000 AS k FROM n WHERE i < 400;

SELECT count(*), sum(k) FROM facts JOIN wanted ON rising = k;
----
400 | -20000

SELECT count(*), sum(k) FROM facts JOIN wanted ON mixed = k;
----
400 | -20000

SELECT count(*), sum(k) FROM facts JOIN wanted ON gappy = k;
----
200 | 0

SELECT count(*) FROM facts JOIN (SELECT i FROM n WHERE i IN (3, 64, 99)) w ON few = w.i;
----
3000

-- The even rows match twice, and the odd ones not at all.
SELECT count(*), sum(a.i) FROM (SELECT i FROM n WHERE i < 2000) a
LEFT JOIN (SELECT (i % 1000) * 40 AS k FROM n WHERE i < 2000) b ON a.i * 20 = b.k;
----
3000 | 2998000

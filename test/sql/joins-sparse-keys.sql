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

-- A date is the start of its day, also the first and last that there are.
CREATE TABLE spans AS SELECT DATE '2024-01-01' + CAST(i AS INTEGER) AS first_day, DATE '2024-01-02' + CAST(i AS INTEGER) AS next_day FROM range(20) t(i)
UNION ALL SELECT DATE '0001-01-01', DATE '9999-12-31';
SELECT count(*) FROM (SELECT TIMESTAMP '2023-12-31' + INTERVAL (6 * i) HOUR AS seen FROM range(100) t(i)) JOIN spans ON seen >= first_day AND seen < next_day;
----
180

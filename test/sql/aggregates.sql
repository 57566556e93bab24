-- also: duckdb
CREATE TABLE sale (shop VARCHAR, units INTEGER, weight DOUBLE, big BIGINT);
INSERT INTO sale VALUES
  ('east', 3, 0.5, 9223372036854775807), ('east', NULL, 1.5, 9223372036854775807), ('', 3, NULL, -1),
  (NULL, 4, 2, NULL), (NULL, 0, 2, NULL), ('west', NULL, NULL, NULL);

-- NULL is a group of its own, apart from the empty string and from 0. Aggregates skip it.
SELECT shop, count(*), count(units), sum(units), min(weight), avg(units) FROM sale WHERE shop IS NULL OR shop <> ''
GROUP BY shop ORDER BY shop;
----
east | 2 | 1 | 3 | 0.5 | 3
west | 1 | 0 | NULL | NULL | NULL
NULL | 2 | 2 | 4 | 2 | 2

SELECT units, count(*) FROM sale GROUP BY units ORDER BY units;
----
0 | 1
3 | 2
4 | 1
NULL | 2

-- No rows give one row without keys, and none with them.
SELECT count(*), sum(units), min(shop), avg(weight), count(DISTINCT shop) FROM sale WHERE units > 9;
----
0 | NULL | NULL | NULL | 0

SELECT count(*) FROM (SELECT shop FROM sale WHERE units > 9 GROUP BY shop);
----
0

-- A sum widens.
SELECT sum(big) FROM sale;
----
18446744073709551613

SELECT count(DISTINCT shop), sum(DISTINCT units), count(*) FILTER (WHERE units = 3),
  count(DISTINCT weight) FILTER (WHERE units < 4), max(shop) FILTER (WHERE units > 0) FROM sale;
----
3 | 7 | 2 | 2 | east

-- A group stays even if its DISTINCT call sees no value.
SELECT shop, count(DISTINCT units) FROM sale WHERE shop > 'a' GROUP BY shop ORDER BY shop;
----
east | 1
west | 0

-- There is one zero and one NaN, which is the largest float.
CREATE TABLE reading (x DOUBLE);
INSERT INTO reading VALUES (CAST('nan' AS DOUBLE)), (0), (-CAST(0 AS DOUBLE)), (-CAST('nan' AS DOUBLE)), (-2);

SELECT count(DISTINCT x), min(x), max(x) > 1e300 FROM reading;
----
3 | -2 | true

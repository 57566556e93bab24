-- also: duckdb
CREATE TABLE reading (id INTEGER, site VARCHAR, level INTEGER, flow DOUBLE, day DATE, cost DECIMAL(8, 2));
INSERT INTO reading VALUES
  (1, 'a', 2, 1.0, '2024-01-01', 1.50), (2, 'a', 4, 3.0, '2024-01-03', 2.50), (3, 'a', 4, 5.0, '2024-01-09', NULL),
  (4, 'a', 10, 15.0, NULL, 9.00), (5, 'b', 7, NULL, '2024-02-01', 4.25), (6, 'b', NULL, 2.0, NULL, NULL),
  (7, NULL, NULL, NULL, NULL, NULL);

-- One value has a population variance but no sample variance; none has neither.
SELECT site, round(var_pop(level), 9), round(var_samp(level), 9), round(stddev_pop(level), 9) FROM reading
GROUP BY site ORDER BY site;
----
a | 9 | 12 | 3
b | 0 | NULL | 0
NULL | NULL | NULL | NULL

-- A large mean does not swallow a small variance.
SELECT var_pop(1e15 + level) -- not duckdb
FROM reading WHERE site = 'a';
----
9

SELECT regr_count(flow, level), round(covar_pop(flow, level), 6), round(regr_slope(flow, level), 6),
  round(regr_intercept(flow, level), 6), round(corr(flow, level), 6), round(regr_r2(flow, level), 6) FROM reading;
----
4 | 16 | 1.777778 | -2.888889 | 0.990375 | 0.980843

SELECT site, median(level), quantile_cont(flow, 0.25), quantile_disc(level, 0.5), mode(level) FROM reading
GROUP BY site ORDER BY site;
----
a | 4 | 2.5 | 4 | 4
b | 7 | 2 | 7 | 7
NULL | NULL | NULL | NULL | NULL

SELECT percentile_cont(0.75) WITHIN GROUP (ORDER BY flow), percentile_disc(0.2) WITHIN GROUP (ORDER BY level DESC),
  percentile_disc(0.5) WITHIN GROUP (ORDER BY cost), quantile_disc(site, 0.9), quantile_disc(day, 0.5) FROM reading;
----
5 | 10 | 2.5 | b | 2024-01-03

SELECT site, string_agg(CAST(level AS VARCHAR), '-' ORDER BY id DESC), string_agg(DISTINCT site, '+'),
  first(id ORDER BY flow DESC NULLS LAST, id), last(level ORDER BY id)
FROM reading GROUP BY site ORDER BY site;
----
a | 10-4-4-2 | a | 4 | 10
b | 7 | b | 6 | NULL
NULL | NULL | NULL | 7 | NULL

-- array_agg keeps NULLs, and gives NULL for no rows.
SELECT array_agg(level ORDER BY id) FILTER (WHERE id > 3), array_agg(DISTINCT level ORDER BY level), -- not duckdb
  array_agg(level) FILTER (WHERE id > 9) FROM reading;
----
[10,7,NULL,NULL] | [2,4,7,10,NULL] | NULL

SELECT arg_min(site, flow), arg_max(id, cost), arg_max(level, day), bit_and(level), bit_or(level), bit_xor(level),
  CAST(bool_and(level > 1) AS INTEGER), CAST(bool_or(level > 10) AS INTEGER), product(level) FROM reading;
----
a | 4 | 7 | 0 | 15 | 15 | 1 | 0 | 2240

SELECT avg(DISTINCT level), var_pop(DISTINCT flow) FILTER (WHERE flow < 4 AND flow <> 2), median(DISTINCT level),
  count(DISTINCT site), entropy(level) FILTER (WHERE site = 'a') FROM reading;
----
5.75 | 1 | 5.5 | 2 | 1.5

-- Nested values are keys too, and a NULL inside one is a value like any other.
SELECT count(*), min(id), count(DISTINCT [site, NULL]) FROM reading GROUP BY [level % 2, NULL] ORDER BY 2;
----
4 | 1 | 1
1 | 5 | 1
2 | 6 | 2

SELECT site, level, count(DISTINCT flow), median(id), grouping(site, level) FROM reading WHERE level IN (4, 7)
GROUP BY ROLLUP (site, level) ORDER BY 5, 1;
----
a | 4 | 2 | 2.5 | 0
b | 7 | 0 | 5 | 0
a | NULL | 2 | 2.5 | 1
b | NULL | 0 | 5 | 1
NULL | NULL | 2 | 3 | 3

-- Without DISTINCT, coarser groups are merged from the states of the finest.
SELECT site, median(id), round(var_pop(level), 9), max(day), string_agg(site, '' ORDER BY id) FROM reading
WHERE id < 6 GROUP BY CUBE (site) ORDER BY site;
----
a | 2.5 | 9 | 2024-01-09 | aaaa
b | 5 | 0 | 2024-02-01 | b
NULL | 3 | 7.84 | 2024-02-01 | aaaab

SELECT site, count(*), count(DISTINCT level) FROM reading WHERE id < 0 GROUP BY GROUPING SETS ((site), (), ());
----
NULL | 0 | 0
NULL | 0 | 0

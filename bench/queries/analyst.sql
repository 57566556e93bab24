-- star_by_year_brand
SELECT extract(year FROM o_orderdate) AS y, p_brand, sum(l_extendedprice) FROM lineitem
JOIN orders ON o_orderkey = l_orderkey JOIN part ON p_partkey = l_partkey JOIN supplier ON s_suppkey = l_suppkey
WHERE p_mfgr = 'Manufacturer#1' AND s_nationkey < 5 GROUP BY 1, 2 ORDER BY 1, 2;

-- star_unfiltered
SELECT n_name, p_container, count(*), avg(l_quantity) FROM lineitem JOIN part ON p_partkey = l_partkey
JOIN supplier ON s_suppkey = l_suppkey JOIN nation ON n_nationkey = s_nationkey GROUP BY 1, 2 ORDER BY 1, 2;

-- fact_to_fact
SELECT o_orderstatus, l_returnflag, sum(o_totalprice - l_extendedprice), max(l_shipdate - o_orderdate)
FROM orders JOIN lineitem ON l_orderkey = o_orderkey GROUP BY 1, 2 ORDER BY 1, 2;

-- margin_by_two_keys
SELECT l_shipinstruct, sum(l_extendedprice - ps_supplycost * l_quantity) FROM lineitem
JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey GROUP BY 1 ORDER BY 1;

-- left_join_counts
SELECT c_nationkey, count(o_orderkey), count(DISTINCT c_custkey), coalesce(sum(o_totalprice), 0) FROM customer
LEFT JOIN orders ON o_custkey = c_custkey AND o_orderdate >= DATE '1997-01-01' GROUP BY 1 ORDER BY 1;

-- bought_together
SELECT a.l_shipmode, b.l_shipmode, count(*) FROM lineitem a JOIN lineitem b ON a.l_orderkey = b.l_orderkey
AND a.l_linenumber < b.l_linenumber WHERE a.l_quantity > 40 GROUP BY 1, 2 ORDER BY 1, 2;

-- cohorts
WITH firsts AS (SELECT o_custkey, date_trunc('month', min(o_orderdate))::DATE AS cohort FROM orders GROUP BY 1)
SELECT cohort, extract(year FROM o_orderdate) AS y, count(DISTINCT o.o_custkey) FROM orders o
JOIN firsts USING (o_custkey) GROUP BY 1, 2 ORDER BY 1, 2;

-- year_over_year
WITH yearly AS (SELECT o_custkey AS c, extract(year FROM o_orderdate) AS y, sum(o_totalprice) AS total FROM orders GROUP BY 1, 2)
SELECT a.y, count(*), sum(a.total - b.total) FROM yearly a JOIN yearly b ON a.c = b.c AND a.y = b.y + 1
WHERE a.total > b.total GROUP BY 1 ORDER BY 1;

-- above_own_average
SELECT count(*), sum(o_totalprice) FROM orders o
WHERE o_totalprice > (SELECT avg(o_totalprice) * 1.5 FROM orders i WHERE i.o_custkey = o.o_custkey);

-- scalar_in_select
SELECT s_name, (SELECT count(*) FROM lineitem WHERE l_suppkey = s_suppkey AND l_returnflag = 'R') AS returns
FROM supplier ORDER BY returns DESC, s_name LIMIT 10;

-- latest_order
SELECT count(*), sum(o_totalprice) FROM orders
WHERE (o_custkey, o_orderdate) IN (SELECT o_custkey, max(o_orderdate) FROM orders GROUP BY 1);

-- never_by_air
SELECT count(*) FROM part WHERE NOT EXISTS
(SELECT 1 FROM lineitem WHERE l_partkey = p_partkey AND l_shipmode = 'AIR' AND l_quantity > 45);

-- exists_or
SELECT c_mktsegment, count(*) FROM customer WHERE c_acctbal > 9000
OR EXISTS (SELECT 1 FROM orders WHERE o_custkey = c_custkey AND o_totalprice > 400000) GROUP BY 1 ORDER BY 1;

-- churned
SELECT count(*) FROM (SELECT o_custkey FROM orders WHERE extract(year FROM o_orderdate) = 1995
EXCEPT SELECT o_custkey FROM orders WHERE extract(year FROM o_orderdate) = 1996);

-- union_of_ledgers
SELECT k, sum(v) FROM (SELECT l_suppkey AS k, l_extendedprice AS v FROM lineitem
UNION ALL SELECT ps_suppkey, -ps_supplycost FROM partsupp) GROUP BY k ORDER BY 2 DESC, 1 LIMIT 5;

-- one_customer
SELECT o_orderkey, o_orderdate, p_name, l_quantity FROM orders JOIN lineitem ON l_orderkey = o_orderkey
JOIN part ON p_partkey = l_partkey WHERE o_custkey = 70001 ORDER BY 1, 3, 4;

-- top_lines_with_names
SELECT c_name, o_orderdate, l_extendedprice, l_comment FROM lineitem JOIN orders ON o_orderkey = l_orderkey
JOIN customer ON c_custkey = o_custkey ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 20;

-- pivot
SELECT o_clerk, sum(CASE WHEN l_shipmode = 'AIR' THEN l_quantity END), sum(CASE WHEN l_shipmode = 'RAIL' THEN l_quantity END),
count(*) FILTER (WHERE l_discount > 0.05) FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderdate BETWEEN DATE '1994-01-01' AND DATE '1995-12-31' GROUP BY 1 ORDER BY 1;

-- rollup_of_join
SELECT r_name, n_name, c_mktsegment, sum(o_totalprice) FROM orders JOIN customer ON c_custkey = o_custkey
JOIN nation ON n_nationkey = c_nationkey JOIN region ON r_regionkey = n_regionkey GROUP BY ROLLUP (1, 2, 3) ORDER BY 1, 2, 3;

-- join_on_expression
SELECT count(*), sum(s_acctbal) FROM customer JOIN supplier ON substring(c_phone, 1, 6) = substring(s_phone, 1, 6);

-- join_on_day
WITH daily AS (SELECT o_orderdate AS d, count(*) AS n FROM orders GROUP BY 1)
SELECT l_linestatus, sum(n), count(*) FROM lineitem JOIN daily ON d = l_shipdate GROUP BY 1 ORDER BY 1;

-- buckets
SELECT label, count(*) FROM lineitem JOIN (VALUES (0, 10000, 'low'), (10000, 50000, 'middle'), (50000, 200000, 'high'))
AS b(lo, hi, label) ON l_extendedprice >= lo AND l_extendedprice < hi GROUP BY 1 ORDER BY 1;

-- full_join_of_totals
SELECT count(*), sum(coalesce(a.n, 0) - coalesce(b.n, 0)) FROM
(SELECT l_partkey AS k, count(*) AS n FROM lineitem WHERE l_shipdate < DATE '1992-06-01' GROUP BY 1) a FULL JOIN
(SELECT l_partkey AS k, count(*) AS n FROM lineitem WHERE l_shipdate > DATE '1998-06-01' GROUP BY 1) b ON a.k = b.k;

-- or_of_columns
SELECT count(*), sum(l_tax) FROM lineitem
WHERE l_quantity < 3 OR l_discount = 0.1 OR l_shipmode = 'MAIL' AND l_returnflag = 'R' OR l_shipdate > DATE '1998-10-01';

-- long_in_list
SELECT count(*), sum(l_quantity) FROM lineitem WHERE l_suppkey IN (3, 77, 101, 460, 999, 1204, 2750, 3001, 4404, 5150, 6066, 7777, 8080, 9191);

-- computed_filter
SELECT count(*) FROM lineitem WHERE l_extendedprice * (1 - l_discount) > 60000 AND l_receiptdate - l_shipdate > 20;

-- text_filter
SELECT count(*) FROM lineitem JOIN orders ON o_orderkey = l_orderkey WHERE lower(o_comment) LIKE '%final%' AND length(l_comment) > 30;

-- several_scalars
SELECT (SELECT avg(l_tax) FROM lineitem WHERE l_quantity BETWEEN 1 AND 10), (SELECT avg(l_tax) FROM lineitem WHERE l_quantity BETWEEN 11 AND 20),
(SELECT avg(l_tax) FROM lineitem WHERE l_quantity BETWEEN 21 AND 30), (SELECT count(*) FROM orders WHERE o_orderstatus = 'P');

-- best_supplier_each
SELECT count(*), sum(cost) FROM part, LATERAL
(SELECT ps_supplycost AS cost FROM partsupp WHERE ps_partkey = p_partkey ORDER BY ps_supplycost LIMIT 1) WHERE p_size < 20;

-- distinct_of_join
SELECT count(*) FROM (SELECT DISTINCT o_custkey, p_brand FROM lineitem JOIN orders ON o_orderkey = l_orderkey
JOIN part ON p_partkey = l_partkey WHERE l_shipmode IN ('AIR', 'SHIP'));

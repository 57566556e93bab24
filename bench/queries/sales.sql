-- revenue_by_mode
SELECT l_shipmode, sum(l_extendedprice * (1 - l_discount)), avg(l_quantity) FROM lineitem GROUP BY l_shipmode ORDER BY 1;

-- late_deliveries
SELECT count(*), sum(l_quantity) FROM lineitem WHERE l_receiptdate > l_commitdate AND l_tax >= 0.05;

-- largest_orders
SELECT l_orderkey, sum(l_extendedprice) AS total FROM lineitem GROUP BY l_orderkey ORDER BY total DESC, 1 LIMIT 10;

-- best_parts
SELECT l_partkey, sum(l_quantity) AS sold FROM lineitem GROUP BY l_partkey ORDER BY sold DESC, 1 LIMIT 10;

-- segment_totals
SELECT c_mktsegment, count(*), sum(o_totalprice) FROM orders JOIN customer ON c_custkey = o_custkey GROUP BY 1 ORDER BY 1;

-- urgent_lines
SELECT extract(year FROM o_orderdate) AS y, count(*) FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderpriority = '1-URGENT' GROUP BY y ORDER BY y;

-- brand_by_region
SELECT r_name, sum(l_extendedprice) FROM region, nation, supplier, part, lineitem
WHERE r_regionkey = n_regionkey AND n_nationkey = s_nationkey AND s_suppkey = l_suppkey AND p_partkey = l_partkey
  AND p_brand = 'Brand#31' GROUP BY r_name ORDER BY r_name;

-- stock_margin
SELECT sum(l_extendedprice - ps_supplycost * l_quantity) FROM lineitem
JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey WHERE ps_availqty < 2000;

-- idle_customers
SELECT c_nationkey, count(*) FROM customer LEFT JOIN orders ON o_custkey = c_custkey WHERE o_orderkey IS NULL
GROUP BY c_nationkey ORDER BY c_nationkey;

-- sorted_customers
SELECT c_custkey, c_acctbal FROM customer ORDER BY c_acctbal DESC, c_custkey;

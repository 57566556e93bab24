-- constant
SELECT 1 + 2;

-- whole_table
SELECT n_name, n_regionkey FROM nation ORDER BY n_name;

-- row_count
SELECT count(*) FROM lineitem;

-- by_key
SELECT * FROM orders WHERE o_orderkey = 4001;

-- key_range
SELECT sum(l_quantity), count(*) FROM lineitem WHERE l_orderkey BETWEEN 1000 AND 2000;

-- first_rows
SELECT c_custkey, c_name FROM customer ORDER BY c_custkey LIMIT 10;

-- small_grouping
SELECT s_nationkey, count(*), max(s_acctbal) FROM supplier GROUP BY s_nationkey ORDER BY s_nationkey;

-- small_join
SELECT r_name, count(*) FROM nation JOIN region ON r_regionkey = n_regionkey GROUP BY r_name ORDER BY r_name;

-- lookup_join
SELECT c_name, l_linenumber, l_quantity FROM orders, customer, lineitem
WHERE o_orderkey = 4001 AND c_custkey = o_custkey AND l_orderkey = o_orderkey ORDER BY l_linenumber;

-- also: duckdb
CREATE TABLE sale (shop VARCHAR NOT NULL, year INTEGER NOT NULL, amount INTEGER);
INSERT INTO sale VALUES ('n', 2023, 1), ('n', 2024, 2), ('s', 2024, 4), ('s', 2024, 8);

-- A key that cannot be NULL in the table is NULL in a subtotal, also for what is computed from it.
SELECT coalesce(shop, 'all'), year IS NULL, year + 1, sum(amount), GROUPING(shop, year) FROM sale
GROUP BY ROLLUP (shop, year) ORDER BY shop, year;
----
n | false | 2024 | 1 | 0
n | false | 2025 | 2 | 0
n | true | NULL | 3 | 1
s | false | 2025 | 12 | 0
s | true | NULL | 12 | 1
all | true | NULL | 15 | 3

-- A key inside another key, and inside an aggregate.
SELECT year, year % 2, sum(year) FROM sale GROUP BY GROUPING SETS ((year), (year % 2)) ORDER BY 1, 2;
----
2023 | NULL | 2023
2024 | NULL | 6072
NULL | 0 | 6072
NULL | 1 | 2023

SELECT count(*) FROM (SELECT 1 FROM sale GROUP BY shop, CUBE (year, amount));
----
13

SELECT count(*) FROM (SELECT 1 FROM sale GROUP BY GROUPING SETS (ROLLUP (shop, year), (), ()));
----
8

SELECT shop, (SELECT count(*) FROM sale AS other WHERE other.shop = sale.shop) FROM sale GROUP BY ROLLUP (shop) ORDER BY 1;
----
n | 2
s | 2
NULL | 0

SELECT shop, rank() OVER (PARTITION BY GROUPING(shop) ORDER BY sum(amount) DESC) FROM sale GROUP BY ROLLUP (shop) ORDER BY 1;
----
n | 2
s | 1
NULL | 1

SELECT GROUPING(amount) FROM sale GROUP BY ROLLUP (shop);
---- error BAD_ARGUMENTS must be a key

SELECT upper(shop), sum(amount) + 1 FROM sale GROUP BY ALL ORDER BY 1;
----
N | 4
S | 13

-- An aggregate of outer columns alone belongs to the outer query.
SELECT shop FROM sale AS o GROUP BY shop HAVING EXISTS (SELECT 1 FROM sale WHERE amount > sum(o.amount));
----
n

SELECT (SELECT max(o.amount)) FROM sale AS o;
----
8

SELECT year IN (SELECT 2023), count(*) FROM sale GROUP BY year IN (SELECT 2023) ORDER BY 1;
----
false | 3
true | 1

SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY amount DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) FROM sale;
----
5 | 2

SELECT amount, sum(amount) OVER w, count(*) OVER (w ROWS 1 PRECEDING) FROM sale
WINDOW p AS (PARTITION BY shop), w AS (PARTITION BY shop ORDER BY amount) ORDER BY 1;
----
1 | 1 | 1
2 | 3 | 2
4 | 4 | 1
8 | 12 | 2

-- QUALIFY filters after every window has seen all the rows.
SELECT amount, count(*) OVER () FROM sale QUALIFY row_number() OVER (PARTITION BY shop ORDER BY amount DESC) = 1 ORDER BY 1;
----
2 | 4
8 | 4

SELECT shop, sum(sum(amount)) OVER (ORDER BY shop) AS running FROM sale GROUP BY shop QUALIFY running > 3;
----
s | 15

SELECT sum(amount) OVER () FROM sale GROUP BY shop;
---- error NOT_AN_AGGREGATE amount

SELECT * FROM sale WHERE rank() OVER () = 1;
---- error ILLEGAL_AGGREGATION QUALIFY

SELECT rank() OVER nowhere FROM sale;
---- error BAD_ARGUMENTS not defined

SELECT DISTINCT ON (shop) shop, amount FROM sale ORDER BY shop, amount DESC;
----
n | 2
s | 8

SELECT n, grouping(n), count() FROM (VALUES (1), (1), (2)) AS v (n) GROUP BY ALL WITH ROLLUP -- not duckdb
;
---- unordered
1 | 0 | 2
2 | 0 | 1
NULL | 1 | 3

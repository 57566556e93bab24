-- also: duckdb
CREATE TABLE sales (id INTEGER NOT NULL, region VARCHAR, amount INTEGER, price DECIMAL(6, 2));
INSERT INTO sales VALUES (1, 'east', 10, 1.50), (2, 'west', 20, 0.25), (3, 'east', NULL, 4.00);
INSERT INTO sales VALUES (4, NULL, 5, NULL), (5, 'west', 20, 0.80), (6, 'north', 7, 0.81);

SELECT 1, -1, 'a', NULL, true, 0.06, 1e3;
----
1 | -1 | a | NULL | true | 0.06 | 1000

SELECT * FROM sales WHERE id = 4;
---- names
id | region | amount | price
4 | NULL | 5 | NULL

-- An unquoted name finds its only case-blind match, and the result has the column's own spelling.
SELECT ID, Sales.Region FROM SALES WHERE id = 1;
---- names
id | region
1 | east

SELECT id, id, id AS other FROM sales WHERE id = 2;
----
2 | 2 | 2

-- Decimal literals are exact.
SELECT id FROM sales WHERE price <= 0.7 + 0.1 ORDER BY id;
----
2
5

SELECT id FROM sales WHERE amount IN (5, 7, NULL) ORDER BY id;
----
4
6

SELECT count(*) FROM sales WHERE amount NOT IN (5, NULL);
----
0

SELECT id FROM sales WHERE 5 IN (id, amount) ORDER BY id;
----
4
5

SELECT id FROM sales WHERE (region, amount) IN (('east', 10), ('north', 7), ('west', 1)) ORDER BY id;
----
1
6

SELECT CASE region WHEN 'east' THEN 1 WHEN 'west' THEN 2 END FROM sales WHERE id > 2 ORDER BY id;
----
1
NULL
2
NULL

-- Grouping, by name, position, alias and expression.
SELECT region, sum(amount), count(amount), count(*) FROM sales GROUP BY 1 ORDER BY region;
----
east | 10 | 1 | 2
north | 7 | 1 | 1
west | 40 | 2 | 2
NULL | 5 | 1 | 1

SELECT id % 2 AS parity, max(id) FROM sales GROUP BY parity ORDER BY 2;
----
1 | 5
0 | 6

SELECT (id % 2) * 10 + count(*) FROM sales GROUP BY id % 2 ORDER BY id % 2;
----
3
13

SELECT 7, region, count(*) FROM sales WHERE region < 'o' GROUP BY 1, 2 ORDER BY 3;
----
7 | north | 1
7 | east | 2

SELECT region, min(id) FROM sales WHERE id < 4 GROUP BY ALL ORDER BY ALL;
----
east | 1
west | 2

SELECT region FROM sales GROUP BY region HAVING sum(amount) >= 10 ORDER BY sum(amount) DESC;
----
west
east

SELECT count(DISTINCT amount), sum(amount) FILTER (WHERE region = 'west'), count(*) FROM sales;
----
4 | 40 | 6

SELECT count(*), sum(amount), max(region) FROM sales WHERE id > 100;
----
0 | NULL | NULL

SELECT 1 FROM sales HAVING count(*) = 6;
----
1

-- DISTINCT, order and limits.
SELECT DISTINCT amount FROM sales ORDER BY amount DESC;
----
20
10
7
5
NULL

SELECT DISTINCT amount + 1 AS next FROM sales ORDER BY amount + 1 NULLS FIRST LIMIT 2;
----
NULL
6

SELECT id * 2 FROM sales ORDER BY price DESC LIMIT 2 OFFSET 1;
----
2
12

SELECT id FROM sales ORDER BY id OFFSET 4 ROWS FETCH FIRST 1 ROWS ONLY;
----
5

SELECT id FROM sales ORDER BY id LIMIT 1, 1 + 1; -- not duckdb
----
2
3

SELECT id FROM sales ORDER BY id OFFSET 5;
----
6

-- Subqueries in FROM.
SELECT t.r, total + 1 FROM (SELECT region, sum(amount) FROM sales GROUP BY region) AS t (r, total) WHERE total > 10;
----
west | 41

SELECT sum(id) FROM (SELECT id FROM sales ORDER BY id DESC LIMIT 2) AS latest;
----
11

SELECT id, count(*) FROM sales;
---- error NOT_AN_AGGREGATE Column id
SELECT amount FROM sales GROUP BY amount + 1;
---- error NOT_AN_AGGREGATE
SELECT id FROM sales WHERE count(*) > 1;
---- error ILLEGAL_AGGREGATION HAVING
SELECT sum(max(id)) FROM sales;
---- error ILLEGAL_AGGREGATION
SELECT count(*) FROM sales GROUP BY 1;
---- error ILLEGAL_AGGREGATION
SELECT id FROM sales ORDER BY 2;
---- error BAD_ARGUMENTS not a position
SELECT regoin FROM sales;
---- error UNKNOWN_IDENTIFIER did you mean `region`
SELECT id FROM sales LIMIT -1;
---- error INVALID_LIMIT_EXPRESSION
SELECT id FROM sales LIMIT id;
---- error INVALID_LIMIT_EXPRESSION
SELECT id FROM sales WHERE region;
---- error ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER
SELECT other.* FROM sales;
---- error UNKNOWN_IDENTIFIER no table other

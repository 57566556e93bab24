-- also: duckdb
CREATE TABLE sales (shop VARCHAR, day INTEGER, amount DECIMAL(9, 2));
INSERT INTO sales VALUES ('a', 1, 1.5), ('a', 2, NULL), ('a', 2, 4), ('a', 7, 2.25), ('b', 1, 10), (NULL, 3, 1);

SELECT shop, day, sum(amount) OVER (PARTITION BY shop ORDER BY day), count(*) OVER () FROM sales;
---- unordered
a | 1 | 1.5 | 6
a | 2 | 5.5 | 6
a | 2 | 5.5 | 6
a | 7 | 7.75 | 6
b | 1 | 10 | 6
NULL | 3 | 1 | 6

-- A distance that lies between two values of the key.
SELECT amount, count(*) OVER (ORDER BY amount RANGE BETWEEN 0.755 PRECEDING AND 0.495 PRECEDING) FROM sales WHERE amount < 5;
---- unordered
1 | 0
1.5 | 1
2.25 | 1
4 | 0

SELECT day, last_value(amount IGNORE NULLS) OVER (ORDER BY day, amount NULLS FIRST) FROM sales WHERE shop = 'a';
---- unordered
1 | 1.5
2 | 1.5
2 | 4
7 | 2.25

-- IGNORE NULLS belongs to the window function, also where its argument ends in a call.
SELECT day, last_value(1 + nullif(day, 2) IGNORE NULLS) OVER w, first_value(nullif(sum(day), 1) IGNORE NULLS) OVER w,
  last_value(max(nullif(day, 2)) IGNORE NULLS) OVER w
FROM sales WHERE shop = 'a' GROUP BY day WINDOW w AS (ORDER BY day);
---- unordered
1 | 2 | NULL | 1
2 | 2 | 4 | 1
7 | 8 | 4 | 7

SELECT shop, amount FROM sales QUALIFY row_number() OVER (PARTITION BY shop ORDER BY amount DESC NULLS LAST) = 1;
---- unordered
a | 4
b | 10
NULL | 1

SELECT day, lag([day, 0], 1, [9]) OVER (ORDER BY day) -- not duckdb
FROM sales WHERE shop = 'a' AND amount > 0;
---- unordered
1 | [9]
2 | [1,0]
7 | [2,0]

SELECT day, rank() OVER (PARTITION BY [day % 2] ORDER BY (shop, day)) FROM sales WHERE shop = 'a';
---- unordered
1 | 1
7 | 2
2 | 1
2 | 1

SELECT ntile(day - 1) OVER () FROM sales;
---- error BAD_ARGUMENTS at least 1

SELECT lag(day, 'x') OVER () FROM sales;
---- error BAD_ARGUMENTS must be an integer

SELECT day FROM sales INTERSECT ALL SELECT day FROM sales WHERE amount IS NULL OR amount < 5;
---- unordered
1
2
2
3
7

SELECT day FROM sales EXCEPT ALL SELECT day FROM sales WHERE shop = 'a' AND amount > 0;
---- unordered
1
2
3

SET -- not duckdb
semantics = 'clickhouse';

SELECT number, lagInFrame(number) OVER w, leadInFrame(number) OVER w, lead(number) OVER (ORDER BY number) -- not duckdb
FROM numbers(5, 3) WINDOW w AS (ORDER BY number);
---- unordered
5 | 0 | 0 | 6
6 | 5 | 0 | 7
7 | 6 | 0 | 0

SELECT n, mode(v) OVER (ORDER BY n ROWS 2 PRECEDING) FROM (VALUES (1, NULL), (2, 'b'), (3, 'b'), (4, 'a'), (5, 'b'), (6, 'a'), (7, 'a')) t(n, v);
---- unordered
1 | NULL
2 | b
3 | b
4 | b
5 | b
6 | a
7 | a

-- also: duckdb
CREATE TABLE sales (city VARCHAR, year INTEGER, amount INTEGER);
INSERT INTO sales VALUES ('Oslo', 2023, 1), ('Oslo', 2024, 2), ('Oslo', 2024, 4), ('Rome', 2024, 8), ('Rome', NULL, 16);

SELECT * FROM sales PIVOT (sum(amount) FOR year IN (2023, 2024 AS latest, NULL AS undated)) ORDER BY city;
---- names
city | 2023 | latest | undated
Oslo | 1 | 6 | NULL
Rome | NULL | 8 | 16

SELECT p.* FROM (SELECT city, amount FROM sales) PIVOT (max(amount) AS top, count(*) AS n FOR city IN ('Oslo', 'Rome')) AS p;
---- names
Oslo_top | Oslo_n | Rome_top | Rome_n
4 | 3 | 16 | 2

SELECT * FROM sales PIVOT (amount FOR year IN (2023));
---- error SYNTAX_ERROR expected an aggregate function

CREATE TABLE report (id INTEGER, jan INTEGER, feb BIGINT);
INSERT INTO report VALUES (1, 10, NULL), (2, 30, 40);

SELECT * FROM report UNPIVOT (amount FOR month IN (jan, feb AS february)) ORDER BY amount;
---- names
id | month | amount
1 | jan | 10
2 | jan | 30
2 | february | 40

SELECT month, amount FROM report UNPIVOT INCLUDE NULLS (amount FOR month IN (jan, feb)) WHERE id = 1;
---- unordered
jan | 10
feb | NULL

CREATE TABLE sale (shop VARCHAR, amount INTEGER);
INSERT INTO sale VALUES ('a', 1);
CREATE VIEW large (place) AS SELECT shop FROM sale WHERE amount > 5;
CREATE MATERIALIZED VIEW by_shop ENGINE = SummingMergeTree ORDER BY shop POPULATE
  AS SELECT shop, sum(amount) AS total FROM sale GROUP BY shop;
CREATE TABLE alert (total TINYINT, shop VARCHAR, level INTEGER DEFAULT 3);
CREATE MATERIALIZED VIEW alerts TO alert AS SELECT shop, total FROM by_shop WHERE total > 5;
INSERT INTO sale VALUES ('a', 2), ('b', 4), ('b', 6);

SELECT place FROM large;
----
b

SELECT * FROM by_shop FINAL ORDER BY shop;
----
a | 3
b | 10

SELECT * FROM alert;
----
10 | b | 3

-- An insert and all that its views make of it are one commit.
INSERT INTO sale VALUES ('c', 1000);
---- error VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE alerts

SELECT (SELECT count(*) FROM sale), (SELECT sum(total) FROM by_shop), (SELECT count(*) FROM alerts);
----
4 | 13 | 1

CREATE MATERIALIZED VIEW loop TO sale AS SELECT shop, total AS amount FROM alert;

INSERT INTO sale VALUES ('c', 50);
---- error TOO_DEEP_RECURSION back

DROP VIEW loop;
CREATE TABLE inbox (shop VARCHAR, amount INTEGER) ENGINE = Null;
CREATE MATERIALIZED VIEW forward TO sale AS SELECT upper(shop) AS shop, amount FROM inbox;
INSERT INTO inbox VALUES ('d', 7);
CREATE OR REPLACE VIEW large AS SELECT shop FROM sale WHERE amount > 6;

SELECT (SELECT count(*) FROM inbox), (SELECT shop FROM large), (SELECT count(*) FROM alert);
----
0 | D | 2

INSERT INTO large VALUES ('x');
---- error NOT_IMPLEMENTED View

DROP VIEW sale;
---- error INCORRECT_QUERY not a view

CREATE FUNCTION line AS (x, slope) -> slope * x + 1;
CREATE FUNCTION shifted AS (list, by) -> arrayMap(x -> line(x, 1) + by, list);
CREATE FUNCTION added AS x -> sum(x);
CREATE TABLE point (x INTEGER, y INTEGER DEFAULT line(x, 2));
CREATE FUNCTION above AS least -> (SELECT count(*) FROM point WHERE x > least);
INSERT INTO point (x) VALUES (1), (5);

-- The column x is not caught by the parameter of the lambda in the body.
SELECT y, shifted([10], x), above(x) FROM point ORDER BY x;
----
3 | [12] | 1
11 | [16] | 0

SELECT added(x), above(0), above(1) FROM point;
----
6 | 2 | 1

SELECT line(1);
---- error BAD_ARGUMENTS takes 2 arguments

CREATE FUNCTION line AS x -> x;
---- error FUNCTION_ALREADY_EXISTS

CREATE FUNCTION abs AS x -> x;
---- error FUNCTION_ALREADY_EXISTS

CREATE OR REPLACE FUNCTION line AS (x, slope) -> shifted([x], slope);
---- error CANNOT_CREATE_RECURSIVE_FUNCTION

-- A function keeps the semantics under which it was made.
CREATE FUNCTION letters AS s -> length(s);
SET semantics = 'clickhouse';

SELECT letters('żółw'), length('żółw');
----
4 | 7

-- A default holds the body that the function had.
DROP FUNCTION line;
INSERT INTO point (x) VALUES (7);

SELECT max(y) FROM point;
----
15

SELECT line(1, 2);
---- error UNKNOWN_FUNCTION

CREATE TABLE stock (
  id INTEGER NOT NULL,
  total DECIMAL(10, 2) DEFAULT price * amount,
  price DECIMAL(6, 2) DEFAULT 1.5,
  amount SMALLINT DEFAULT 2,
  label MATERIALIZED 'no. ' || id::TEXT,
  sold DATE
) ORDER BY id;

INSERT INTO stock (id) VALUES (1);
INSERT INTO stock VALUES (2, DEFAULT, 2.25, DEFAULT, '2024-02-29'), (3, NULL, 1 + 1, 1.5, DATE '1969-12-31');
INSERT INTO STOCK (Amount, ID) SELECT 10, number + 4 FROM numbers(1);
INSERT INTO stock (id, total) SELECT max(id) + 1, 7 FROM stock;

SELECT id, total, price, amount, label, sold FROM stock ORDER BY id;
----
1 | 3 | 1.5 | 2 | no. 1 | NULL
2 | 4.5 | 2.25 | 2 | no. 2 | 2024-02-29
3 | NULL | 2 | 2 | no. 3 | 1969-12-31
4 | 15 | 1.5 | 10 | no. 4 | NULL
5 | 7 | 1.5 | 2 | no. 5 | NULL

-- A refused row takes its whole statement with it.
INSERT INTO stock (id, amount) VALUES (6, 1), (7, 40000);
---- error VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE Row 2, column amount

INSERT INTO stock (id) VALUES (6), (NULL);
---- error CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN Row 2, column id

INSERT INTO stock (id) SELECT nullIf(number, 3) FROM numbers(5);
---- error CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN id

INSERT INTO stock (amount) VALUES (1);
---- error CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN id

INSERT INTO stock (id, amount) VALUES (6, 1), (7);
---- error NUMBER_OF_COLUMNS_DOESNT_MATCH Row 2

INSERT INTO stock (id, amont) VALUES (6, 1);
---- error NO_SUCH_COLUMN_IN_TABLE did you mean `amount`

INSERT INTO stock (id, id) VALUES (6, 6);
---- error DUPLICATE_COLUMN

INSERT INTO stock (id, label) VALUES (6, 'x');
---- error ILLEGAL_COLUMN

SELECT count(*) FROM stock;
----
5

CREATE TABLE stock (a INT);
---- error TABLE_ALREADY_EXISTS

CREATE TABLE IF NOT EXISTS stock (a INT);
CREATE TABLE twin AS stock;
INSERT INTO twin (id) VALUES (9);
CREATE OR REPLACE TABLE twin (n, m) AS SELECT id, total FROM twin;

SELECT * FROM twin;
---- names
n | m
9 | 3

CREATE TABLE broken AS SELECT CAST(number AS TINYINT) AS n FROM numbers(1000);
---- error VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE

DROP TABLE twin, broken;
---- error UNKNOWN_TABLE broken

DROP TABLE twin;
DROP TABLE IF EXISTS twin;

CREATE TABLE bad (a INT DEFAULT b, b INT DEFAULT a);
---- error CYCLIC_ALIASES

CREATE TABLE bad (a INT, a TEXT);
---- error DUPLICATE_COLUMN

CREATE TABLE bad (a INT) ORDER BY b;
---- error UNKNOWN_IDENTIFIER

CREATE TABLE bad (a INT, b INT) PRIMARY KEY b ORDER BY (a, b);
---- error BAD_ARGUMENTS prefix

-- A default keeps the semantics under which it was written.
SET semantics = 'clickhouse';
CREATE TABLE words (word String, size UInt8 DEFAULT length(word), rank UInt8) ENGINE = MergeTree ORDER BY tuple();
INSERT INTO words VALUES ('é', NULL, NULL);
SET semantics = 'standard';
INSERT INTO words (word, rank) VALUES ('ü', 1);

SELECT * FROM words ORDER BY rank;
----
é | 2 | 0
ü | 2 | 1

SELECT count(*), min(number), max(number) FROM numbers_mt(5, 20, 7);
----
3 | 5 | 19

SELECT number FROM numbers(18446744073709551613, 3);
----
18446744073709551613
18446744073709551614
18446744073709551615

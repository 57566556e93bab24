CREATE TABLE t (a INTEGER NOT NULL, b VARCHAR, twice MATERIALIZED a * 2) ORDER BY a;
INSERT INTO t VALUES (2, '20'), (1, '10');
OPTIMIZE TABLE t;
INSERT INTO t VALUES (3, '05');
ALTER TABLE t ADD COLUMN c INTEGER DEFAULT 7 AFTER a, ADD COLUMN d VARCHAR;
INSERT INTO t VALUES (4, 8, '40', 'x');

SELECT * FROM t WHERE c = 7 OR d = 'x' ORDER BY a;
---- names
a | c | b | twice | d
1 | 7 | 10 | 2 | NULL
2 | 7 | 20 | 4 | NULL
3 | 7 | 05 | 6 | NULL
4 | 8 | 40 | 8 | x

-- A new default is for new rows, and a column that comes back is a new one.
ALTER TABLE t MODIFY COLUMN c DEFAULT 9, DROP COLUMN d;
ALTER TABLE t ADD COLUMN d INTEGER DEFAULT a + c, RENAME COLUMN a TO id;
INSERT INTO t (id, b) VALUES (5, 'five');

SELECT id, c, d, twice FROM t ORDER BY id;
----
1 | 7 | 8 | 2
2 | 7 | 9 | 4
3 | 7 | 10 | 6
4 | 8 | 12 | 8
5 | 9 | 14 | 10

ALTER TABLE t DROP COLUMN id;
---- error ALTER_OF_COLUMN_IS_FORBIDDEN id

ALTER TABLE t ADD COLUMN e INTEGER NOT NULL;
---- error CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN e

-- One value that does not convert leaves the table as it was.
ALTER TABLE t DROP COLUMN d, MODIFY COLUMN b INTEGER;
---- error CANNOT_PARSE_TEXT column b

ALTER TABLE t DELETE WHERE d = 14, MODIFY COLUMN b INTEGER, UPDATE id = id + 10 WHERE b = 5;
ALTER TABLE t MODIFY ORDER BY (b DESC, id);

SELECT id, b, twice FROM t SETTINGS max_threads = 1;
----
4 | 40 | 8
2 | 20 | 4
1 | 10 | 2
13 | 5 | 26

ALTER TABLE t ADD CONSTRAINT small CHECK (id < 10);
---- error VIOLATED_CONSTRAINT small

ALTER TABLE t CLEAR COLUMN c, ADD CONSTRAINT one UNIQUE (b);

INSERT INTO t (id, b) VALUES (0, 40);
---- error VIOLATED_CONSTRAINT one

ALTER TABLE t DROP CONSTRAINT one;
INSERT INTO t (id, b) VALUES (0, 40);

SELECT count(*), min(c) FROM t;
----
5 | 9

CREATE TABLE other AS SELECT 1 AS n;
EXCHANGE TABLES t AND other;
RENAME TABLE t TO spare, other TO t;

RENAME TABLE t TO gone, spare TO gone;
---- error TABLE_ALREADY_EXISTS gone

SELECT (SELECT count(*) FROM t), (SELECT n FROM spare);
----
5 | 1

DETACH TABLE t;

SELECT 1 FROM t;
---- error UNKNOWN_TABLE ATTACH

ATTACH TABLE t;
CREATE DATABASE shop;
ALTER TABLE t RENAME TO shop.t;
RENAME DATABASE shop TO store;

SELECT count(*) FROM store.t;
----
5

DROP DATABASE store;

SELECT 1 FROM store.t;
---- error UNKNOWN_DATABASE store

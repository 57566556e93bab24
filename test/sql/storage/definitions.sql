-- only: default, reopen
CREATE TABLE log_1 (n INTEGER);
CREATE TABLE log_2 (n INTEGER, note TEXT);
CREATE TABLE log_all ENGINE = Merge(currentDatabase(), '^log_');
CREATE TABLE log_3 (n INTEGER);
INSERT INTO log_1 VALUES (1);
INSERT INTO log_2 VALUES (2, 'two');
INSERT INTO log_3 VALUES (3);

SELECT *, _table FROM log_all ORDER BY n;
----
1 | NULL | log_1
2 | two | log_2
3 | NULL | log_3

INSERT INTO log_all VALUES (4, '');
---- error NOT_IMPLEMENTED takes no rows

CREATE TABLE ring_1 (n INTEGER) ENGINE = Merge('default', '^ring');
CREATE TABLE ring_2 (n INTEGER) ENGINE = Merge('default', '^ring');

SELECT * FROM ring_1;
---- error TOO_DEEP_RECURSION

CREATE TABLE chain (c ALIAS b + 1, b ALIAS a * 2, a INTEGER);
INSERT INTO chain VALUES (5);

SELECT * FROM chain;
----
11 | 10 | 5

ALTER TABLE chain MODIFY COLUMN c REMOVE DEFAULT;
---- error BAD_ARGUMENTS no DEFAULT

CREATE TABLE ticket (state Enum8('open' = 1)) PARTITION BY state;
INSERT INTO ticket VALUES ('open');
ALTER TABLE ticket MODIFY COLUMN state Enum8('open' = 1, 'closed' = 2);
INSERT INTO ticket VALUES ('closed'), ('open');
ALTER TABLE ticket DROP PARTITION 'open';

SELECT * FROM ticket;
----
closed

ALTER TABLE ticket MODIFY COLUMN state Enum8('open' = 2, 'closed' = 1);
---- error ALTER_OF_COLUMN_IS_FORBIDDEN

CREATE TABLE secret (s TEXT CODEC(AES_128_GCM_SIV));
---- error UNKNOWN_CODEC

CREATE MATERIALIZED VIEW notes AS SELECT note FROM log_2;

ALTER TABLE log_2 DROP COLUMN note;
---- error ALTER_OF_COLUMN_IS_FORBIDDEN notes

ALTER TABLE log_2 RENAME COLUMN note TO remark;
---- error ALTER_OF_COLUMN_IS_FORBIDDEN notes

-- A hash needs all its 64 bits, and a constant next to none.
CREATE TABLE sized AS SELECT intHash64(number) AS noise, 7 AS same FROM numbers(20000);

SELECT "column", round(sum(column_data_compressed_bytes) / 20000) FROM system.parts_columns WHERE "table" = 'sized' GROUP BY 1 ORDER BY 1;
----
noise | 8
same | 0

-- The engine's own scans are exempt from a guard against whole scans.
CREATE TABLE keyed (id BIGINT PRIMARY KEY);
SET force_primary_key = 1;
INSERT INTO keyed SELECT number FROM numbers(20000);
OPTIMIZE TABLE keyed FINAL;

SELECT count(*) FROM keyed WHERE id % 2 = 0;
---- error INDEX_NOT_USED

SET force_primary_key = 0, semantics = 'clickhouse';
CREATE TABLE visit (id UInt8, goal Nested(name String, price UInt8));
INSERT INTO visit (id, goal.name) VALUES (1, ['a', 'b']);
ALTER TABLE visit ADD COLUMN goal.day Array(Nullable(Date));

SELECT * FROM visit;
----
1 | ['a','b'] | [0,0] | [NULL,NULL]

-- Trades of accounts, whose keys are sparse 64-bit numbers and text, in no order but that of time.
CREATE TEMP MACRO mixed(i, salt) AS hash(xor(hash(i::BIGINT), (salt * 7919 + getvariable('seed'))::UBIGINT));
CREATE TEMP MACRO rnd(i, salt, count) AS (mixed(i, salt) % count::UBIGINT)::BIGINT;
CREATE OR REPLACE TEMP MACRO scaled(n) AS (n * getvariable('scale'))::BIGINT;
CREATE TEMP MACRO account_key(i) AS (mixed(i, 1) >> 1)::BIGINT;
CREATE TEMP MACRO email_of(i) AS 'user' || rnd(i, 2, 1000000000000) || '@mail' || i % 50 || '.example.com';
CREATE TEMP MACRO moment(seconds) AS TIMESTAMP '2024-01-01' + to_microseconds((seconds * 1000000)::BIGINT);

CREATE TABLE accounts AS
SELECT i AS serial, account_key(i) AS account, email_of(i) AS email, 'region ' || rnd(i, 3, 40) AS region,
  rnd(i, 4, 100000)::INTEGER AS balance
FROM range(scaled(1000000)) t(i);

-- One trade in ten is of an account that is not listed.
CREATE TABLE trades AS
SELECT i AS serial, moment(i * 5) AS at_time, account_key(owner) AS account, email_of(owner) AS email,
  'S' || rnd(i, 6, 500) AS symbol, (1 + rnd(i, 7, 1000))::INTEGER AS quantity, rnd(i, 8, 1000000000) / 1000000 AS price
FROM (SELECT i, rnd(i, 5, scaled(1100000)) AS owner FROM range(scaled(4000000)) t(i))
ORDER BY i;

CREATE TABLE quotes AS
SELECT i AS serial, moment(i * 20 + 1) AS at_time, 'S' || rnd(i, 9, 500) AS symbol, rnd(i, 10, 100000)::INTEGER AS bid
FROM range(scaled(1000000)) t(i);

CREATE TABLE price_bands AS
SELECT i AS serial, (i / 2)::DOUBLE AS low, ((i + 1 + i % 3) / 2)::DOUBLE AS high FROM range(2000) t(i);

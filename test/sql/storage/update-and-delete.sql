-- also: duckdb
CREATE TABLE account (id INTEGER PRIMARY KEY, owner VARCHAR UNIQUE, balance INTEGER DEFAULT 7 CHECK (balance >= 0));
INSERT INTO account VALUES (3, 'cy', 30), (1, 'al', 10), (2, NULL, 20), (4, NULL, NULL);

INSERT INTO account VALUES (5, 'ed', 1), (1, 'flo', 1);
---- error VIOLATED_CONSTRAINT (id) = (1)

INSERT INTO account VALUES (5, 'ed', 1), (6, 'ed', 1);
---- error VIOLATED_CONSTRAINT (owner) = ('ed')

INSERT INTO account VALUES (NULL, 'ed', 1);
---- error CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN id

UPDATE account SET balance = balance - 15;
---- error VIOLATED_CONSTRAINT balance >= 0

UPDATE account SET owner = 'al' WHERE id = 3;
---- error VIOLATED_CONSTRAINT 'al'

UPDATE account SET balance = balance + id, owner = upper(owner) WHERE id < 3;
UPDATE account SET balance = DEFAULT WHERE balance IS NULL;
DELETE FROM account WHERE balance > (SELECT avg(balance) + 5 FROM account);

SELECT * FROM account ORDER BY id;
----
1 | AL | 11
2 | NULL | 22
4 | NULL | 7

-- What was deleted leaves the statistics too, and frees its keys.
SELECT count(*), count(owner), max(id), max(balance) FROM account;
----
3 | 1 | 4 | 22

INSERT INTO account VALUES (3, 'cy', 0);
INSERT INTO account VALUES (3, 'x', 1), (5, 'ed', 5), (6, 'AL', 6) ON CONFLICT DO NOTHING;
INSERT INTO account VALUES (1, 'x', 100), (2, 'y', 1), (7, 'gus', 7)
  ON CONFLICT (id) DO UPDATE SET balance = balance + excluded.balance WHERE excluded.balance > account.balance;

SELECT * FROM account ORDER BY id;
----
1 | AL | 111
2 | NULL | 22
3 | cy | 0
4 | NULL | 7
5 | ed | 5
7 | gus | 7

INSERT INTO account VALUES (1, 'x', 1) ON CONFLICT (balance) DO NOTHING;
---- error BAD_ARGUMENTS exactly the columns

CREATE TABLE bonus (id INTEGER, amount INTEGER);
INSERT INTO bonus VALUES (3, 5), (3, 5), (4, 1), (9, 9);
UPDATE account AS a SET balance = a.balance + b.amount FROM bonus b WHERE a.id = b.id;

SELECT id, balance FROM account WHERE id IN (3, 4) ORDER BY id;
----
3 | 5
4 | 8

-- A deleted row cannot make a later query fail.
CREATE TABLE reading (text VARCHAR);
INSERT INTO reading VALUES ('1'), ('oops'), ('3');
DELETE FROM reading WHERE text = 'oops';

SELECT sum(CAST(text AS INTEGER)) FROM reading WHERE CAST(text AS INTEGER) > 0;
----
4

CREATE TABLE latest (k INTEGER PRIMARY KEY, v VARCHAR);
INSERT INTO latest VALUES (1, 'a'), (2, 'b');
INSERT OR REPLACE INTO latest VALUES (2, 'c'), (3, 'd');
UPDATE latest SET k = k + 1; -- not duckdb

SELECT * FROM latest ORDER BY k; -- not duckdb
----
2 | a
3 | c
4 | d

TRUNCATE latest;

SELECT count(*) FROM latest;
----
0

CREATE TABLE guest (id INTEGER, name VARCHAR);
INSERT INTO guest VALUES (1, 'a'), (2, 'b'), (3, 'c');
DELETE FROM guest USING (VALUES (1), (1), (3)) AS gone(id) WHERE guest.id = gone.id;

SELECT * FROM guest;
----
2 | b

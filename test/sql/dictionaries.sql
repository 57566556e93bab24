CREATE TABLE city (id INTEGER, name VARCHAR, people BIGINT, tags Array(String));
INSERT INTO city VALUES (1, 'Oslo', 700, ['fjord']), (2, NULL, NULL, []), (200, 'Lima', 9000, ['a', 'b']), (NULL, 'none', 0, []);
CREATE DICTIONARY cities (id UInt8, name String DEFAULT '?', people Nullable(Int64) DEFAULT -1, tags Array(String),
  loud String EXPRESSION upper(name))
PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE 'city')) LAYOUT(FLAT()) LIFETIME(0);

SELECT status, element_count FROM system.dictionaries;
----
NOT_LOADED | 0

-- 257 is no UInt8, and must not wrap around to 1.
SELECT k, dictGet('cities', 'name', k), dictGet(default.cities, 'people', k), dictGet('cities', 'tags', k), dictHas('cities', k)
FROM (VALUES (1), (2), (3), (200), (257)) AS t(k) ORDER BY k;
----
1 | Oslo | 700 | ['fjord'] | true
2 | ? | NULL | [] | true
3 | ? | -1 | [] | false
200 | Lima | 9000 | ['a','b'] | true
257 | ? | -1 | [] | false

SELECT dictGetOrNull('cities', 'name', 3), dictGetOrDefault('cities', 'people', 3, 5), dictGetOrDefault('cities', 'people', 2, 5),
  dictGet('cities', 'name', NULL::INTEGER), dictGet('cities', ('name', 'loud'), 1).loud;
----
NULL | 5 | NULL | NULL | OSLO

SELECT id, name FROM cities ORDER BY id;
----
1 | Oslo
2 | ?
200 | Lima

SELECT status, element_count, type FROM system.dictionaries;
----
LOADED | 3 | Flat

INSERT INTO city VALUES (3, 'Bern', 130, []);
SYSTEM RELOAD DICTIONARY cities;
SELECT dictHas('cities', 3);
----
true

CREATE DICTIONARY squares (word String, n UInt64, square UInt64, parity String) PRIMARY KEY word, n LAYOUT(COMPLEX_KEY_HASHED())
SOURCE(CLICKHOUSE(QUERY 'SELECT toString(number % 7) AS word, number AS n, n * n AS square, if(n % 2 = 0, ''even'', ''odd'') AS parity FROM numbers(1000)'));

-- The sum of the squares below n is (n - 1) n (2n - 1) / 6, here a thousand times.
SELECT sum(dictGet('squares', 'square', (toString(number % 2000 % 7), number % 2000))) FROM numbers_mt(2000000)
SETTINGS max_block_size = 8192;
----
332833500000

SELECT dictGet('squares', 'parity', (toString(number % 2000 % 7), number % 2000)) AS p, count(*) FROM numbers_mt(2000000) GROUP BY p ORDER BY p DESC LIMIT 2
SETTINGS max_block_size = 8192;
----
odd | 500000
even | 500000

SELECT dictGet('squares', 'square', 1);
---- error TYPE_MISMATCH (String, UInt64)

SELECT dictGet('cities', 'nam', 1);
---- error BAD_ARGUMENTS no attribute nam

CREATE DICTIONARY fresh (id Int32, name String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE city WHERE 'id < 100')) LAYOUT(DIRECT());
CREATE TABLE visit (id INTEGER, place VARCHAR DEFAULT dictGet('fresh', 'name', id));
INSERT INTO city VALUES (4, 'Graz', 1, []), (4, 'Graz', 2, []);
INSERT INTO visit (id) VALUES (4);
SELECT place, (SELECT count(*) FROM fresh) FROM visit;
----
Graz | 4

CREATE TABLE keyed (id INTEGER) ORDER BY dictGet('fresh', 'name', id);
---- error BAD_ARGUMENTS deterministic

CREATE OR REPLACE DICTIONARY fresh (id Int32, name String) PRIMARY KEY id SOURCE(CLICKHOUSE(TABLE fresh)) LAYOUT(HASHED());
SELECT dictHas('fresh', 1);
---- error TOO_DEEP_RECURSION itself

CREATE DICTIONARY nothing (id UInt64, name String DEFAULT 'x') PRIMARY KEY id SOURCE(NULL()) LAYOUT(HASHED());
SELECT dictGet('nothing', 'name', 0), (SELECT count(*) FROM nothing);
----
x | 0

DROP DICTIONARY cities;
SELECT dictHas('cities', 1);
---- error BAD_ARGUMENTS no dictionary

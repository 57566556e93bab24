-- Values of each kind for timing functions. Strings are nearly all distinct, so that a dictionary saves no work.
-- Scale 1 has a million rows.
CREATE TEMP MACRO upto(i, salt, n) AS (hash(xor(hash(i::HUGEINT), (salt * 7919 + getvariable('seed'))::UBIGINT)) % n)::BIGINT;
SET VARIABLE parts = string_split('Ka ro mi ta lu ven dor shi pra gol nes tik ba zu fel mar on ex qui sto', ' ');
CREATE TEMP MACRO syllable(i, salt) AS getvariable('parts')[upto(i, salt, 20) + 1];
CREATE OR REPLACE TEMP MACRO word(i, salt) AS syllable(i, salt) || syllable(i, salt + 100) || syllable(i, salt + 200);

CREATE TABLE samples AS SELECT i AS id,
  upto(i, 1, 1000000000) AS n,
  upto(i, 2, 100)::INTEGER + 1 AS k,
  upto(i, 3, 100000000)::DOUBLE / 1000 + 0.5 AS x,
  (upto(i, 4, 10000000) / 100)::DECIMAL(12, 2) AS price,
  if(upto(i, 5, 4) = 0, NULL, k) AS maybe,
  TIMESTAMP '2015-01-01' + to_seconds(upto(i, 6, 300000000)) AS ts,
  ts::DATE AS d,
  n::VARCHAR AS digits,
  ts::VARCHAR AS ts_text,
  concat_ws(' ', word(i, 7), word(i, 8), word(i, 9), word(i, 10), word(i, 11)) AS s,
  hex(word(i, 12) || word(i, 13)) AS hexed,
  concat_ws('.', upto(i, 14, 256), upto(i, 15, 256), upto(i, 16, 256), upto(i, 17, 256)) AS ip,
  md5(i::VARCHAR)::UUID::VARCHAR AS uuid_text,
  concat('https://www.', word(i, 18), '.com/', word(i, 19), '/', i, '?q=', word(i, 20), '%20a&page=', k) AS url,
  concat('{"id": ', i, ', "user": {"name": "', word(i, 21), '", "age": ', k, '}, "tags": ["a", "b"], "score": ', x, '}') AS doc,
  list_transform(range(upto(i, 22, 10) + 1), lambda j: upto(i * 16 + j, 23, 1000)) AS numbers,
  list_transform(range(16), lambda j: upto(i * 16 + j, 24, 1000)::DOUBLE / 1000 + 0.001) AS vector
FROM range((1000000 * getvariable('scale'))::BIGINT) AS ids(i);

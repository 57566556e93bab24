-- `shuffled` is a permutation of the row numbers that has nothing to do with their order.
CREATE TABLE source ORDER BY n SETTINGS index_granularity = 1024 AS
SELECT number AS n,
       number * 104729 % 300007 AS shuffled,
       toDateTime('2025-01-01 00:00:00') + number * 60 AS ts,
       toUInt16(intHash32(number) % 200) AS shop,
       toUInt8(intHash32(number + 7) % 40) AS country,
       toUInt32(intHash32(number + 11) % 1000) AS amount,
       hex(intHash64(number)) AS trace,
       if(number % 100003 = 5, 'disk quota exceeded on volume', concat('served request in ', toString(number % 900), ' ms')) AS line
FROM numbers(300000);

CREATE TABLE shop_names ORDER BY shop AS
SELECT number AS shop, concat('Chain ', toString(number % 9)) AS chain FROM numbers(200);

CREATE DICTIONARY chains (shop UInt64, chain String) PRIMARY KEY shop
SOURCE(CLICKHOUSE(TABLE 'shop_names')) LAYOUT(HASHED()) LIFETIME(0);

-- only: default, reopen
CREATE DATABASE shop COMMENT 'what is sold';
CREATE TABLE shop.sale (day DATE NOT NULL, id BIGINT PRIMARY KEY, price DECIMAL(9, 2) DEFAULT 1 COMMENT 'net', note TEXT)
PARTITION BY toYear(day) ORDER BY (day, id);
CREATE INDEX by_price ON shop.sale (price DESC);
CREATE VIEW shop.cheap AS SELECT id FROM shop.sale WHERE price < 2;
INSERT INTO shop.sale (day, id) VALUES ('2023-05-01', 1), ('2024-01-01', 2), ('2024-02-01', 3);

SHOW DATABASES;
----
default
information_schema
shop
system

SHOW TABLES FROM shop;
----
cheap
sale

SHOW TABLES FROM shop NOT LIKE 'c%';
----
sale

SHOW TABLES FROM shop WHERE engine = 'View';
----
cheap

SHOW TABLES FROM shpo;
---- error UNKNOWN_DATABASE shop

SHOW INDEXES FROM shop.sale;
----
by_price | sorted | price DESC | 0
sale_pkey | sorted | id | 1

SHOW COLUMNS FROM shop.sale LIKE 'p%';
----
price | Nullable(Decimal(9, 2)) | DEFAULT | 1 | net

SHOW SETTING semantics;
----
standard

SHOW CREATE TABLE shop.sale;
---- contains
day Date32 NOT NULL
CONSTRAINT sale_pkey PRIMARY KEY
PARTITION BY toYear(day)
ORDER BY (day, id)
CREATE INDEX by_price ON shop.sale (price DESC)

SHOW CREATE VIEW shop.sale;
---- error BAD_ARGUMENTS not a view

SELECT name, engine, sorting_key, total_rows FROM system.tables WHERE database = 'shop' ORDER BY name;
----
cheap | View | (empty) | NULL
sale | MergeTree | day, id | 3

SELECT name, position, is_in_partition_key, is_in_sorting_key FROM system.columns WHERE "table" = 'sale' ORDER BY 2;
----
day | 1 | 1 | 1
id | 2 | 0 | 1
price | 3 | 0 | 0
note | 4 | 0 | 0

ALTER TABLE shop.sale DETACH PARTITION 2023;

SELECT partition, rows FROM system.parts WHERE "table" = 'sale';
----
2024 | 2

SELECT partition, rows FROM system.detached_parts;
----
2023 | 1

SELECT table_name, table_type FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = 'shop' ORDER BY 1;
----
cheap | VIEW
sale | BASE TABLE

SELECT column_name, is_nullable, numeric_precision, numeric_scale FROM information_schema.columns
WHERE table_name = 'sale' AND ordinal_position IN (2, 3) ORDER BY ordinal_position;
----
id | NO | 64 | 0
price | YES | 9 | 2

SELECT constraint_type, column_name
FROM information_schema.table_constraints JOIN information_schema.key_column_usage USING (constraint_name);
----
PRIMARY KEY | id

EXISTS shop.sale;
----
1

EXISTS VIEW shop.sale;
----
0

EXISTS TABLE nowhere.sale;
----
0

EXISTS system.parts;
----
1

DETACH TABLE shop.sale;

EXISTS shop.sale;
----
0

ATTACH TABLE shop.sale;

SELECT count(*) FROM shop.cheap;
----
2

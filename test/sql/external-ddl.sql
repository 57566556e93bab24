CREATE DATABASE mirror;
EXTERNAL DDL FROM MySQL(mirror, shop) CREATE TABLE `shop`.`orders` (
  `id` bigint(20) unsigned NOT NULL AUTO_INCREMENT,
  `code` varchar(32) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL COMMENT 'printed, (on the box)',
  `kind` enum('small','large') DEFAULT "small",
  `price` decimal(8,2) NOT NULL DEFAULT '1.50',
  `weight` double precision DEFAULT -1,
  `flags` bit(3) DEFAULT b'101',
  `count` mediumint zerofill,
  `placed` datetime(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  `sent` date DEFAULT '0000-00-00',
  `twice` int GENERATED ALWAYS AS ((`count` * 2)) VIRTUAL,
  `buyer` int,
  `note` mediumtext,
  PRIMARY KEY (`id`) USING BTREE,
  UNIQUE KEY `by_code` (`code`(10) DESC),
  KEY `by_kind` (`kind`, `placed`),
  CONSTRAINT `to_buyer` FOREIGN KEY (`buyer`) REFERENCES `people` (`id`) ON DELETE CASCADE
) ENGINE=InnoDB AUTO_INCREMENT=7 DEFAULT CHARSET=utf8mb4 COMMENT='all orders' /*!50100 PARTITION BY HASH (id) */;

INSERT INTO mirror.orders (id, code, placed) VALUES (18446744073709551615, 'a', '1000-01-01 00:00:00.001');
SELECT * FROM mirror.orders;
---- types
id | code | kind | price | weight | flags | count | placed | sent | twice | buyer | note
UInt64 | String | Nullable(Enum8('small' = 1, 'large' = 2)) | Decimal(8, 2) | Nullable(Float64) | Nullable(UInt64) | Nullable(UInt32) | DateTime64(3) | Nullable(Date32) | Nullable(Int32) | Nullable(Int32) | Nullable(String)
18446744073709551615 | a | small | 1.5 | -1 | 5 | NULL | 1000-01-01 00:00:00.001 | NULL | NULL | NULL | NULL

INSERT INTO mirror.orders (id, code) VALUES (2, 'a');
---- error VIOLATED_CONSTRAINT

EXTERNAL DDL FROM MySQL(mirror, shop) CREATE TABLE IF NOT EXISTS pairs (A int, b tinyint, PRIMARY KEY (a, b));
INSERT INTO mirror.pairs VALUES (NULL, 1);
---- error CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN

EXTERNAL DDL FROM MySQL(mirror, shop) CREATE TABLE more LIKE shop.pairs;
EXTERNAL DDL FROM MySQL(mirror, shop) RENAME TABLE shop.orders TO old, more TO shop.orders;
SELECT (SELECT count() FROM mirror.old), (SELECT count(b) FROM mirror.orders);
----
1 | 0

EXTERNAL DDL FROM MySQL(mirror, shop) DROP TABLE elsewhere.old;
---- error BAD_ARGUMENTS not in MySQL's database shop

EXTERNAL DDL FROM MySQL(mirror, shop) DROP TABLE IF EXISTS shop.old, absent;
SELECT * FROM mirror.old;
---- error UNKNOWN_TABLE

EXTERNAL DDL FROM MySQL(mirror, shop) CREATE TABLE odd (a MONEY);
---- error SYNTAX_ERROR not one of MySQL's types

EXTERNAL DDL FROM MySQL(mirror, shop) ALTER TABLE pairs ADD c int;
---- error SYNTAX_ERROR CREATE TABLE, DROP TABLE or RENAME TABLE

-- only: default, reopen
CREATE DATABASE shop;
CREATE TABLE shop.orders (id INTEGER, region TEXT, card TEXT);
CREATE TABLE shop.staff (name TEXT);

CREATE ROLE clerk, auditor SETTINGS max_threads = 2;
CREATE SETTINGS PROFILE careful SETTINGS max_memory_usage = 1000000000 MIN 1000 MAX 2000000000, readonly = 2 CONST TO auditor;
CREATE USER ann, 'b b' HOST LOCAL, IP '10.0.0.0/8', '::1' DEFAULT ROLE clerk DEFAULT DATABASE shop SETTINGS PROFILE careful;
ALTER USER ann DROP HOST IP '::1' VALID UNTIL '2040-01-01 12:00:00' NOT IDENTIFIED;

SHOW CREATE USER ann, 'b b';
----
CREATE USER ann IDENTIFIED WITH no_password HOST LOCAL, IP '10.0.0.0/8' VALID UNTIL '2040-01-01T12:00:00.000Z' DEFAULT ROLE clerk DEFAULT DATABASE shop SETTINGS PROFILE careful
CREATE USER `b b` HOST LOCAL, IP '10.0.0.0/8', IP '::1' DEFAULT ROLE clerk DEFAULT DATABASE shop SETTINGS PROFILE careful

SHOW CREATE PROFILE careful;
----
CREATE SETTINGS PROFILE careful SETTINGS max_memory_usage = 1000000000 MIN 1000 MAX 2000000000, readonly = 2 CONST TO auditor

SHOW USERS;
----
ann
b b
default

SHOW GRANTS;
----
GRANT ALL ON *.* TO default WITH GRANT OPTION

CREATE ROLE ann;
---- error ACCESS_ENTITY_ALREADY_EXISTS user ann

CREATE USER IF NOT EXISTS ann;
CREATE USER cy, ann;
---- error ACCESS_ENTITY_ALREADY_EXISTS

SHOW CREATE USER cy;
---- error UNKNOWN_USER

CREATE USER cy HOST IP 'somewhere';
---- error BAD_ARGUMENTS not an IP address

CREATE PROFILE odd SETTINGS max_threads = 9 MAX 4;
---- error SETTING_CONSTRAINT_VIOLATION

CREATE PROFILE odd SETTINGS max_thread = 1;
---- error UNKNOWN_SETTING max_threads

-- A part can be revoked out of a whole, and granted again within that.
GRANT SELECT, INSERT ON shop.* TO clerk;
REVOKE SELECT ON shop.orders FROM clerk;
GRANT SELECT(id, region), UPDATE(region) ON shop.orders TO clerk WITH GRANT OPTION;
SHOW GRANTS FOR clerk;
----
GRANT SELECT, INSERT ON shop.* TO clerk
REVOKE SELECT ON shop.orders FROM clerk
GRANT SELECT(id, region), ALTER UPDATE(region) ON shop.orders TO clerk WITH GRANT OPTION

-- A wider grant swallows what lies within it, but for a stronger one.
GRANT SELECT ON shop.* TO clerk;
REVOKE GRANT OPTION FOR SELECT(id) ON shop.orders FROM clerk;
REVOKE ALTER, INSERT ON *.* FROM clerk;
SELECT access_type, database, "table", "column", grant_option FROM system.grants WHERE role_name = 'clerk';
----
SELECT | shop | NULL | NULL | 0
SELECT | shop | orders | region | 1

GRANT CREATE, DROP TABLE ON shop.* TO ann WITH REPLACE OPTION;
GRANT auditor TO ann WITH ADMIN OPTION;
SHOW GRANTS FOR ann;
----
GRANT CREATE, DROP TABLE ON shop.* TO ann
GRANT clerk TO ann
GRANT auditor TO ann WITH ADMIN OPTION

GRANT SELEKT ON *.* TO ann;
---- error UNKNOWN_ACCESS_TYPE SELECT

GRANT CREATE USER ON shop.* TO ann;
---- error INVALID_GRANT on a database

SET DEFAULT ROLE auditor TO 'b b';
---- error SET_NON_GRANTED_ROLE

CREATE ROW POLICY east ON shop.orders, shop.* FOR SELECT USING region = 'east' AS RESTRICTIVE TO ALL EXCEPT auditor, default;
CREATE POLICY bad ON shop.orders USING regoin = 1;
---- error UNKNOWN_IDENTIFIER region

CREATE QUOTA hourly KEYED BY ip_address FOR INTERVAL 60 minute MAX queries = 10, errors = 2, FOR INTERVAL 1 day TRACKING ONLY TO clerk;
ALTER QUOTA hourly FOR INTERVAL 1 hour MAX execution_time = 0.5, FOR INTERVAL 1 day NO LIMITS;

-- What names a role follows its rename, and forgets it once it is dropped.
ALTER ROLE auditor RENAME TO inspector;
SHOW CREATE POLICY east ON shop.orders;
----
CREATE ROW POLICY east ON shop.orders FOR SELECT USING region = 'east' AS RESTRICTIVE TO ALL EXCEPT inspector, default

SHOW CREATE QUOTA hourly;
----
CREATE QUOTA hourly KEYED BY ip_address FOR INTERVAL 1 hour MAX queries = 10, errors = 2, execution_time = 0.5 TO clerk

SHOW POLICIES;
----
east ON shop.*
east ON shop.orders

DROP ROLE clerk;
DROP USER IF EXISTS 'b b', nobody;
DROP SETTINGS PROFILE careful;
DROP POLICY east ON shop.*, east ON shop.orders;
ALTER USER ann HOST ANY VALID UNTIL 'infinity' DEFAULT DATABASE NONE;
SHOW ACCESS;
----
CREATE ROLE inspector SETTINGS max_threads = 2
CREATE USER ann IDENTIFIED WITH no_password DEFAULT ROLE NONE
CREATE USER default
CREATE QUOTA hourly KEYED BY ip_address FOR INTERVAL 1 hour MAX queries = 10, errors = 2, execution_time = 0.5
GRANT CREATE, DROP TABLE ON shop.* TO ann
GRANT inspector TO ann WITH ADMIN OPTION
GRANT ALL ON *.* TO default WITH GRANT OPTION

SHOW PRIVILEGES;
---- contains
ALTER UPDATE | ['UPDATE'] | COLUMN | ALTER TABLE

EXPLAIN AST CREATE USER u IDENTIFIED BY 'secret';
---- lacks
secret

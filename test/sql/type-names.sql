-- only: default, reopen
CREATE TABLE kinds (a INT, b BIGINT NOT NULL, c FLOAT, d DATE, e TIMESTAMP, f VARCHAR(3), g NUMERIC(5, 1), h Date);
SELECT * FROM kinds;
---- types
a | b | c | d | e | f | g | h
Nullable(Int32) | Int64 | Nullable(Float64) | Nullable(Date32) | Nullable(DateTime64(6)) | Nullable(String) | Nullable(Decimal(5, 1)) | Nullable(Date)

SELECT CAST('longer' AS CHAR(2)), CAST(NULL AS INTEGER), CAST(300, 'Int16'), 7::int8;
----
longer | NULL | 300 | 7

SELECT CAST(1 AS Integr);
---- error UNKNOWN_TYPE did you mean
SELECT CAST(1 AS DECIMAL(5, 6));
---- error ARGUMENT_OUT_OF_BOUND scale
SELECT CAST(1 AS DateTime('Mars/Olympus'));
---- error BAD_ARGUMENTS time zone

SET semantics = 'clickhouse';
CREATE TABLE theirs (a INT, b INT NULL, c FLOAT, d DATE, e TIMESTAMP, f LowCardinality(String));
SELECT * FROM theirs;
---- types
a | b | c | d | e | f
Int32 | Nullable(Int32) | Float32 | Date | DateTime | LowCardinality(String)

-- The edges of scalar functions. Their ordinary use is tested by their examples and against DuckDB.
CREATE TABLE t (id INTEGER NOT NULL, n BIGINT, s VARCHAR, d DATE, f DOUBLE);
INSERT INTO t VALUES
  (1, 9223372036854775807, '12', '2024-01-31', 'nan'),
  (2, 0, 'x', '0001-01-01', '-0'),
  (3, NULL, NULL, NULL, NULL);

SELECT n + 1 FROM t;
---- error VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE does not fit in Int64

SELECT n + 1 FROM t WHERE id = 1 SETTINGS semantics = 'clickhouse';
----
-9223372036854775808

-- A row that does not take a branch, or is NULL, raises nothing.
SELECT if(n <> 0, 10 % n, -1), CASE WHEN s <> 'x' THEN CAST(s AS INTEGER) END, intDiv(id, nullIf(n, 0)) FROM t ORDER BY id;
----
10 | 12 | 0
-1 | NULL | NULL
-1 | NULL | NULL

SELECT id % n FROM t;
---- error ILLEGAL_DIVISION

SELECT CAST(s AS INTEGER) FROM t;
---- error CANNOT_PARSE_TEXT 'x'

SELECT CAST(f AS INTEGER) FROM t;
---- error CANNOT_CONVERT_TYPE not finite

SELECT d - 1 FROM t;
---- error VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE Date32

SELECT f = f, f > 1e308, f IN (0, 1, 2, 3, 4, 5, 6, 7, 8, nan) FROM t ORDER BY id;
----
true | true | true
true | false | true
NULL | NULL | NULL

SELECT f = f, f > 1e308, n NOT IN (0, NULL) FROM t WHERE id = 1 SETTINGS semantics = 'clickhouse';
----
0 | 0 | 1

-- A string constant is read as the other side's type, or a wider one if that would lose something.
SELECT d < '2024-01-31 00:00:01', id < '1.5', id IN ('1', '99999999999'), coalesce(nullIf(id, 1), '2.5') FROM t WHERE id = 1;
----
true | true | true | 2.5

SELECT id FROM t WHERE d IN ('2024-01-31', '2024-02-30');
---- error CANNOT_PARSE_DATE '2024-02-30'

SELECT id FROM t WHERE id = s;
---- error ILLEGAL_TYPE_OF_ARGUMENT Cannot compare

SELECT (1, NULL) = (2, 2), (1, NULL) = (1, 2), (1, 'b') < (1, 'c'), CAST([[1, 2], []] AS Array(Array(String)));
----
false | NULL | true | [['1','2'],[]]

-- Berlin's clocks went from 02:00 to 03:00 on 31 March 2024, and from 03:00 back to 02:00 on 27 October.
SET session_timezone = 'Europe/Berlin';

SELECT toDateTime('2024-03-30 12:00:00') + INTERVAL 1 DAY, toDateTime('2024-03-30 12:00:00') + INTERVAL 24 HOUR;
----
2024-03-31 12:00:00 | 2024-03-31 13:00:00

SELECT toDateTime('2024-03-31 02:30:00'), toTimeZone(toDateTime('2024-10-27 02:30:00'), 'UTC');
----
2024-03-31 03:30:00 | 2024-10-27 00:30:00

SELECT dateDiff('hour', DATE '2024-10-27', DATE '2024-10-28'), toStartOfHour(toDateTime('2024-01-01 10:10:00', 'Asia/Kolkata'));
----
25 | 2024-01-01 10:00:00

SELECT toHour(now(), 'Mars/Olympus');
---- error BAD_ARGUMENTS Unknown time zone

-- Backtracking would never end on the first, and would overflow the stack on the second.
SELECT match(repeat('a', 60) || 'c!', '^(a|aa)+(a+)+c$'), length(extract(repeat('ab', 50000), '^((?:ab)+)$'));
----
false | 100000

SELECT match('aa', '(a)\1');
---- error CANNOT_COMPILE_REGEXP Invalid regular expression

SELECT regexp_replace('a', '(a)', '\2');
---- error BAD_ARGUMENTS no group 2

SELECT repeat('abc', 1000000000);
---- error TOO_LARGE_STRING_SIZE

SELECT length('é'), substring('aéb', 4), upper('é'), round(2.5), toUInt8(300) SETTINGS semantics = 'clickhouse';
----
2 | b | é | 2 | 44

-- The elements are cast along with the value that is sought among them.
SELECT has(a, 'foo'), indexOf(a, 'bar'), has(a, 'x'), has([a], ['foo', 'bar']), map(a[2], 7)['bar'],
  has(['a']::Array(FixedString(8)), toFixedString('a', 1))
FROM (SELECT materialize(['foo', 'bar']::Array(Enum('foo' = 1, 'bar' = 2))) AS a);
----
true | 2 | false | true | 7 | true

SELECT toUnixTimestamp(DATE '1970-01-02', 'Asia/Tokyo');
----
54000

SELECT readWKBPoint(unhex('00000000013FF00000000000004000000000000000')), readWKTMultiPolygon('multipolygon EMPTY');
----
(1,2) | []

SELECT readWKTPolygon('POLYGON ((0 0, 1 1)');
---- error CANNOT_PARSE_TEXT Polygon

SELECT readWKBLineString(unhex('0102000000FFFFFFFF'));
---- error INCORRECT_DATA LineString

SELECT count(*) FROM numbers_mt(300) WHERE geoToH3(number / 4, number / 2, 3) = h3ToParent(h3ToCenterChild(geoToH3(number / 4, number / 2, 3), 8), 3);
----
300

SELECT h3ToChildren(599686042433355775, 15);
---- error TOO_LARGE_ARRAY_SIZE

SELECT toJSONString(map()), json_object(NULL, 1); -- not duckdb
----
{} | {"null":1}

SELECT mapContainsKey(NULL, 1), arraySlice(NULL, 1), arrayRemove(NULL, 1), arrayShiftLeft(NULL, 1), replicate(1, NULL), arrayReduce('sum', NULL);
----
NULL | NULL | NULL | NULL | NULL | NULL

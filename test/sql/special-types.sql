CREATE TABLE things (
  id UUID NOT NULL, state Enum8('new' = 1, 'done' = 5, 'gone' = -2), code FixedString(3), ip IPv4, ip6 IPv6, at TIME, doc JSON
) ORDER BY id;
INSERT INTO things VALUES
  ('61F0C404-5CB3-11E7-907B-A6006AD3DBA0', 'new', 'ab', '10.0.0.2', '2001:DB8:0:0:1:0:0:1', '13:05:09.25', '{"b": 1, "a": [2.50, null]}'),
  ('00000000-0000-0000-0000-000000000001', 'done', 'abc', '9.255.0.1', '1.2.3.4', '1:05 PM', '"x"'),
  ('f0000000-0000-0000-0000-000000000000', 'gone', 'b', '10.0.0.2', '::', '00:00:00', '{"a":[2.50,null],"b":1}'),
  ('80000000-0000-0000-0000-000000000000', NULL, NULL, NULL, NULL, NULL, NULL);

SELECT * FROM things ORDER BY id;
----
00000000-0000-0000-0000-000000000001 | done | abc | 9.255.0.1 | ::ffff:1.2.3.4 | 13:05:00.000000 | "x"
61f0c404-5cb3-11e7-907b-a6006ad3dba0 | new | ab\0 | 10.0.0.2 | 2001:db8::1:0:0:1 | 13:05:09.250000 | {"a":[2.50,null],"b":1}
80000000-0000-0000-0000-000000000000 | NULL | NULL | NULL | NULL | NULL | NULL
f0000000-0000-0000-0000-000000000000 | gone | b\0\0 | 10.0.0.2 | :: | 00:00:00.000000 | {"a":[2.50,null],"b":1}

-- An enum sorts by its numbers, and an address by its value.
SELECT state, state::INTEGER, state::TEXT || '!' FROM things WHERE state IS NOT NULL ORDER BY state;
----
gone | -2 | gone!
new | 1 | new!
done | 5 | done!

SELECT ip, count(), count(DISTINCT doc), min(state), max(ip6) FROM things GROUP BY ip ORDER BY ip;
----
9.255.0.1 | 1 | 1 | done | ::ffff:1.2.3.4
10.0.0.2 | 2 | 1 | gone | 2001:db8::1:0:0:1
NULL | 1 | 0 | NULL | NULL

SELECT state FROM things WHERE id = '61f0c404-5cb3-11e7-907b-a6006ad3dba0' AND code = 'ab' AND ip > '10.0.0.1'
  AND at > '13:05:09' AND state IN ('new', 'gone') AND doc = '{"b":1,"a":[2.50,null]}';
----
new

SELECT count() FILTER (code = 'abcd'), count() FILTER (code < 'b'), count() FILTER (state = 5), count() FILTER (ip6 = '1.2.3.4'),
  count() FILTER (code IN ('ab', 'b', 'long one')), count() FILTER (id > '7fffffff-ffff-ffff-ffff-ffffffffffff') FROM things;
----
0 | 2 | 1 | 1 | 2 | 2

SELECT count() FROM things WHERE code = 'ab';
----
1

SELECT count() FROM things a JOIN things b ON a.id = b.id AND a.state = b.state AND a.code = b.code AND a.ip6 = b.ip6
  AND a.at = b.at AND a.doc = b.doc;
----
3

SELECT a.state FROM things a JOIN (SELECT 'done' AS name, 'abc' AS code) b ON a.state = b.name AND a.code = b.code;
----
done

SELECT * FROM things WHERE state = 'nwe';
---- error UNKNOWN_ELEMENT_OF_ENUM nwe

INSERT INTO things (id, code) VALUES ('00000000-0000-0000-0000-000000000002', 'abcd');
---- error TOO_LARGE_STRING_SIZE abcd

SELECT '{"a":1,"a":2}'::JSON;
---- error INCORRECT_DATA

SELECT CAST(2 AS Enum8('a' = 1, 'b' = 3));
---- error UNKNOWN_ELEMENT_OF_ENUM

SELECT '1.2.3.256'::IPv4;
---- error CANNOT_PARSE_IPV4

SELECT '61f0c404-5cb3-11e7-907b-a6006ad3dbag'::UUID;
---- error CANNOT_PARSE_UUID

SELECT '1.2.3.4'::IPv4::UUID;
---- error CANNOT_CONVERT_TYPE

SELECT TRY_CAST('1::2::3' AS IPv6), TRY_CAST('1:2:3:4:5:6:7' AS IPv6), '1:0:0:2:0:0:0:3'::IPv6, '0:0:1:0:1:1:1:1'::IPv6, '1::'::IPv6;
----
NULL | NULL | 1:0:0:2::3 | ::1:0:1:1:1:1 | 1::

SELECT '1.0.0.2'::IPv4::UInt32, 16777218::IPv4, '1.2.3.4'::IPv4::IPv6::IPv4, TRY_CAST('::1'::IPv6 AS IPv4),
  'a'::Enum('a', 'b')::Enum('b', 'a')::INTEGER, 'ab'::FixedString(4)::TEXT, 12::FixedString(3), '::2'::IPv6::FixedString(16)::UUID;
----
16777218 | 1.0.0.2 | 1.2.3.4 | NULL | 2 | ab | 12\0 | 00000000-0000-0000-0000-000000000002

SELECT toDateTime64('2024-07-01 12:00:01.5', 1, 'Europe/Berlin')::TIME::TEXT, 3661::Time, '-100:00:01'::Time::INTEGER,
  CAST(INTERVAL 2 DAY AS IntervalHour), INTERVAL 1 WEEK = INTERVAL 7 DAY;
----
12:00:01.5 | 01:01:01 | -360001 | 48 | true

SELECT CAST(INTERVAL 1 MONTH AS IntervalDay);
---- error CANNOT_CONVERT_TYPE

SELECT '{"x":[1,2]}'::JSON::Map(String, Array(Int8)), [(1, 'a')]::JSON, ['a', 'b']::Array(Enum('b', 'a'))::Array(Int8);
----
{'x':[1,2]} | [[1,"a"]] | [2,1]

SELECT toTypeName('a'::Enum('a', 'b' = 300, 'c')), toTypeName([]::Nested(a Int8, b String)), toTypeName(1::SimpleAggregateFunction(sum, Int64));
----
Enum16('a' = 1, 'b' = 300, 'c' = 301) | Nested(a Int8, b String) | SimpleAggregateFunction(sum, Int64)

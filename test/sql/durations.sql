-- also: duckdb
CREATE TABLE calls (id INTEGER, began TIMESTAMP, ended TIMESTAMP);
INSERT INTO calls VALUES (1, '2024-01-01 10:00:00', '2024-01-01 10:30:00'), (2, '2024-01-01 10:00:00', '2024-01-01 10:30:00.25'),
  (3, '2024-01-01 10:00:00', '2024-01-02 12:00:00'), (4, '2024-01-01 10:00:00', NULL);

SELECT id, ended - began > INTERVAL 30 MINUTE, INTERVAL '1 day 2 hours' = ended - began, EXTRACT(epoch FROM ended - began) FROM calls;
---- unordered
1 | false | false | 1800
2 | true | false | 1800.25
3 | true | true | 93600
4 | NULL | NULL | NULL

SELECT id FROM (SELECT id, ended - began AS took FROM calls) WHERE took BETWEEN INTERVAL 1800250 MILLISECOND AND INTERVAL 1 DAY;
----
2

SELECT EXTRACT(epoch FROM INTERVAL 2 WEEK), DATE '2024-02-29' + TIME '10:15:00.5' = TIMESTAMP '2024-02-29 10:15:00.5';
----
1209600 | true

SELECT INTERVAL '1 day 20 hours' > INTERVAL '30 hours 1 minute', INTERVAL '1 hour 30 minutes' = INTERVAL 90 MINUTE;
----
true | true

SELECT id, began + (ended - began) = ended, ended - (ended - began) = began FROM calls;
---- unordered
1 | true | true
2 | true | true
3 | true | true
4 | NULL | NULL

SELECT EXTRACT(epoch FROM avg(ended - began)) FROM calls WHERE id < 3;
----
1800.125

SELECT count(*) FROM calls WHERE ended > began + '30 minutes'::INTERVAL AND ended < began + CAST('1 day 3 hours' AS INTERVAL);
----
2

SELECT count(*) FROM calls WHERE began + INTERVAL '0.5 hours' + INTERVAL '00:00:00.25' = ended;
----
1

SELECT TIMESTAMP '2024-01-02 00:00:00' - INTERVAL '1.25 days' = TIMESTAMP '2023-12-31 18:00:00';
----
true

-- A time of day goes round at midnight.
SELECT hour(t), minute(t), extract(second FROM t), date_diff('minute', TIME '00:10:00', t), t = make_time(0, 45, 10)
FROM (SELECT TIME '23:15:10' + INTERVAL 90 MINUTE AS t);
----
0 | 45 | 10 | 35 | true

SELECT TIME '00:00:01' - INTERVAL '1 minute 1.5 seconds' = TIME '23:58:59.5';
----
true

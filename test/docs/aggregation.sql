CREATE TABLE requests AS SELECT *, latency_ms AS ms, toUInt64(latency_ms % 7) AS user FROM 'events.csv';

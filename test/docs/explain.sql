CREATE TABLE events ORDER BY ts AS SELECT *, latency_ms AS user_id FROM 'events.csv';

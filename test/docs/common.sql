-- The files that any page may read.
COPY (SELECT toDateTime('2026-01-01') + number AS ts, ['api', 'web'][number % 2 + 1] AS service, '/' AS path,
  200 AS status, number AS latency_ms FROM numbers(100)) TO 'events.csv';

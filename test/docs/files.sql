COPY (SELECT 1, 'api') TO 'events.txt' (FORMAT TSV);
COPY (SELECT * FROM 'events.csv') TO 'lake/2026/a.parquet';
COPY (SELECT * FROM 'events.csv') TO 'more.jsonl.gz';

COPY (SELECT * FROM 'events.csv') TO 'more.csv';

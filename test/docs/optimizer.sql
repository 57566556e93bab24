CREATE TABLE events AS SELECT * FROM 'events.csv';

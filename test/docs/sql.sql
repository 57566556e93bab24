CREATE TABLE trades (symbol TEXT, at TIMESTAMP);
CREATE TABLE quotes (symbol TEXT, at TIMESTAMP, price DOUBLE);
CREATE TABLE sales (shop TEXT, year INTEGER, amount INTEGER);
CREATE TABLE report (shop TEXT, jan INTEGER, feb INTEGER, mar INTEGER);
CREATE TABLE staff (id INTEGER, boss INTEGER);
CREATE TABLE orders (customer TEXT, placed DATE);

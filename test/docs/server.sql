CREATE DATABASE shop;
CREATE TABLE shop.orders (region TEXT, amount INTEGER);

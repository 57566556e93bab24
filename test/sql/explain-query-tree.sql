-- only: default
CREATE TABLE log (id UInt64 NOT NULL, line String NOT NULL);

EXPLAIN QUERY TREE SELECT line, count() AS n FROM log WHERE id > 1 + 1 GROUP BY line LIMIT 4;
----
QUERY id: 0
  PROJECTION COLUMNS
    line String
    n UInt64
  PROJECTION
    LIST id: 1, nodes: 2
      COLUMN id: 2, column_name: line, result_type: String, source_id: 3
      FUNCTION id: 4, function_name: count, function_type: aggregate, result_type: UInt64
  JOIN TREE
    TABLE id: 3, alias: __table1, table_name: default.log
  WHERE
    FUNCTION id: 5, function_name: greater, function_type: ordinary, result_type: Bool
      ARGUMENTS
        LIST id: 6, nodes: 2
          COLUMN id: 7, column_name: id, result_type: UInt64, source_id: 3
          CONSTANT id: 8, constant_value: UInt64_2, constant_value_type: UInt64
  GROUP BY
    LIST id: 9, nodes: 1
      COLUMN id: 10, column_name: line, result_type: String, source_id: 3
  LIMIT
    CONSTANT id: 11, constant_value: UInt64_4, constant_value_type: UInt64

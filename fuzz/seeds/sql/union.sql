-- Two queries.
SELECT ts, ROUND(value, 2) FROM heat UNION ALL SELECT at::UINT64, CAST(speed AS DOUBLE) FROM cars;
SELECT CASE WHEN plate LIKE 'a\_%' THEN kind || 'é' ELSE COALESCE(`plate`, NULL) END, INT8(-3) FROM "cars"

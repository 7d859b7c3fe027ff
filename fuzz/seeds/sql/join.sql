SELECT h.*, cars$plate FROM (SELECT * FROM heat) AS h LEFT JOIN cars ON h.zone = cars.zone OR free
WINDOW TUMBLING(ts, at, SIZE 1 MIN) WHERE speed BETWEEN -1 AND 1e2

# Two gateways read LoRaWAN messages from a broker, and a day's statistics go to PostgreSQL.
# The messages beside this file are made up. docs/tutorials/devices.md runs it.
format: 2
nodes: [north, south, hub, {id: cloud, slots: 0}]
links:
  - {from: north, to: hub, latency_ms: 5}
  - {from: south, to: hub, latency_ms: 5}
  - {from: hub, to: cloud, latency_ms: 20}
streams:
  - name: uplinks
    schema:
      - {name: time, type: timestamp}
      - {name: device, type: varsized, path: deviceInfo.deviceName, distinct: 4}
      - {name: celsius, type: float64, nullable: true, path: object.temperature}
    sources:
      - node: [north, south]
        rate: 1
        mqtt: {address: "mqtts://127.0.0.1:18883", topic: "uplinks/{node}", user: farm, password: {secret: broker}, ca: ca.pem}
tables:
  - {name: limits, file: limits.csv, schema: [{name: device, type: varsized}, {name: most, type: float64}]}
sinks:
  - {name: db, node: cloud, postgres: {url: "postgresql://farm@127.0.0.1:15432/postgres", password: {secret: db}, table: daily}}
query: |
  SELECT start, COUNT(*) AS messages, COUNT(DISTINCT u.device) AS devices,
         AVG(celsius) AS mean, STDDEV(celsius) AS deviation, APPROX_PERCENTILE(celsius, 0.95) AS p95,
         COUNT(*) FILTER (WHERE celsius > most) AS too_warm
  FROM uplinks u LEFT JOIN limits l ON u.device = l.device
  WINDOW TUMBLING(time, SIZE 1 DAY, TIMEZONE 'Europe/Paris')
  INTO db

# A city's air quality, after the NEMO-SGD paper's introduction. All figures are made up.
#
# Twenty stations sample nitrogen dioxide 50 times a second. The city wants each district's average
# every ten seconds, and an alert when it is too high. Sent raw, that is 1,000 rows a second at the
# town hall. An average can be taken in parts, so gateways and hubs merge it on the way, and a few
# rows every ten seconds arrive. x and y only draw the map.
nodes:
  - {id: town-hall, tier: cloud, x: 30, y: 30, slots: 8, capacity: 2400}
  - {id: hub-uptown, tier: fog, x: 36, y: 37, slots: 4, capacity: 2400}
  - {id: hub-downtown, tier: fog, x: 24, y: 23, slots: 4, capacity: 2400}
  - {id: gateway-north, tier: gateway, x: 28, y: 47, slots: 2, capacity: 600}
  - {id: gateway-north-east, tier: gateway, x: 44, y: 45, slots: 2, capacity: 600}
  - {id: gateway-east, tier: gateway, x: 47, y: 28, slots: 2, capacity: 600}
  - {id: gateway-south, tier: gateway, x: 32, y: 13, slots: 2, capacity: 600}
  - {id: gateway-south-west, tier: gateway, x: 16, y: 15, slots: 2, capacity: 600}
  - {id: gateway-west, tier: gateway, x: 13, y: 32, slots: 2, capacity: 600}
  - {id: harbour, tier: sensor, x: 16, y: 49, slots: 1}
  - {id: shipyard, tier: sensor, x: 22, y: 56, slots: 1}
  - {id: ring-road, tier: sensor, x: 30, y: 60, slots: 0}
  - {id: school, tier: sensor, x: 37, y: 53, slots: 1}
  - {id: market, tier: sensor, x: 46, y: 52, slots: 1}
  - {id: airport, tier: sensor, x: 54, y: 48, slots: 1}
  - {id: motorway, tier: sensor, x: 53, y: 37, slots: 0}
  - {id: depot, tier: sensor, x: 57, y: 30, slots: 1}
  - {id: stadium, tier: sensor, x: 59, y: 21, slots: 1}
  - {id: clinic, tier: sensor, x: 49, y: 16, slots: 1}
  - {id: power-plant, tier: sensor, x: 46, y: 8, slots: 0}
  - {id: tunnel, tier: sensor, x: 39, y: 1, slots: 1}
  - {id: station, tier: sensor, x: 30, y: 6, slots: 1}
  - {id: park, tier: sensor, x: 22, y: 4, slots: 1}
  - {id: bridge, tier: sensor, x: 12, y: 6, slots: 0}
  - {id: campus, tier: sensor, x: 11, y: 16, slots: 1}
  - {id: mall, tier: sensor, x: 4, y: 22, slots: 1}
  - {id: bus-yard, tier: sensor, x: 0, y: 30, slots: 1}
  - {id: old-town, tier: sensor, x: 7, y: 37, slots: 0}
  - {id: river, tier: sensor, x: 8, y: 46, slots: 1}

links:
  # Each station reaches its two nearest gateways by radio.
  - {from: harbour, to: gateway-north, latency_ms: 8, bandwidth_mbps: 0.25}
  - {from: harbour, to: gateway-west, latency_ms: 11, bandwidth_mbps: 0.25}
  - {from: shipyard, to: gateway-north, latency_ms: 7, bandwidth_mbps: 0.25}
  - {from: shipyard, to: gateway-north-east, latency_ms: 14, bandwidth_mbps: 0.25}
  - {from: ring-road, to: gateway-north, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: ring-road, to: gateway-north-east, latency_ms: 12, bandwidth_mbps: 0.25}
  - {from: school, to: gateway-north-east, latency_ms: 7, bandwidth_mbps: 0.25}
  - {from: school, to: gateway-north, latency_ms: 7, bandwidth_mbps: 0.25}
  - {from: market, to: gateway-north-east, latency_ms: 6, bandwidth_mbps: 0.25}
  - {from: market, to: gateway-north, latency_ms: 11, bandwidth_mbps: 0.25}
  - {from: airport, to: gateway-north-east, latency_ms: 7, bandwidth_mbps: 0.25}
  - {from: airport, to: gateway-east, latency_ms: 13, bandwidth_mbps: 0.25}
  - {from: motorway, to: gateway-east, latency_ms: 7, bandwidth_mbps: 0.25}
  - {from: motorway, to: gateway-north-east, latency_ms: 8, bandwidth_mbps: 0.25}
  - {from: depot, to: gateway-east, latency_ms: 7, bandwidth_mbps: 0.25}
  - {from: depot, to: gateway-north-east, latency_ms: 12, bandwidth_mbps: 0.25}
  - {from: stadium, to: gateway-east, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: stadium, to: gateway-south, latency_ms: 16, bandwidth_mbps: 0.25}
  - {from: clinic, to: gateway-east, latency_ms: 8, bandwidth_mbps: 0.25}
  - {from: clinic, to: gateway-south, latency_ms: 11, bandwidth_mbps: 0.25}
  - {from: power-plant, to: gateway-south, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: power-plant, to: gateway-east, latency_ms: 12, bandwidth_mbps: 0.25}
  - {from: tunnel, to: gateway-south, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: tunnel, to: gateway-south-west, latency_ms: 15, bandwidth_mbps: 0.25}
  - {from: station, to: gateway-south, latency_ms: 6, bandwidth_mbps: 0.25}
  - {from: station, to: gateway-south-west, latency_ms: 10, bandwidth_mbps: 0.25}
  - {from: park, to: gateway-south-west, latency_ms: 8, bandwidth_mbps: 0.25}
  - {from: park, to: gateway-south, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: bridge, to: gateway-south-west, latency_ms: 7, bandwidth_mbps: 0.25}
  - {from: bridge, to: gateway-south, latency_ms: 13, bandwidth_mbps: 0.25}
  - {from: campus, to: gateway-south-west, latency_ms: 5, bandwidth_mbps: 0.25}
  - {from: campus, to: gateway-west, latency_ms: 10, bandwidth_mbps: 0.25}
  - {from: mall, to: gateway-west, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: mall, to: gateway-south-west, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: bus-yard, to: gateway-west, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: bus-yard, to: gateway-south-west, latency_ms: 13, bandwidth_mbps: 0.25}
  - {from: old-town, to: gateway-west, latency_ms: 6, bandwidth_mbps: 0.25}
  - {from: old-town, to: gateway-north, latency_ms: 14, bandwidth_mbps: 0.25}
  - {from: river, to: gateway-west, latency_ms: 9, bandwidth_mbps: 0.25}
  - {from: river, to: gateway-north, latency_ms: 12, bandwidth_mbps: 0.25}
  # The gateways are wired to both hubs.
  - {from: gateway-north, to: hub-uptown, latency_ms: 3, bandwidth_mbps: 2}
  - {from: gateway-north, to: hub-downtown, latency_ms: 6, bandwidth_mbps: 2}
  - {from: gateway-north-east, to: hub-uptown, latency_ms: 3, bandwidth_mbps: 2}
  - {from: gateway-north-east, to: hub-downtown, latency_ms: 7, bandwidth_mbps: 2}
  - {from: gateway-east, to: hub-uptown, latency_ms: 4, bandwidth_mbps: 2}
  - {from: gateway-east, to: hub-downtown, latency_ms: 6, bandwidth_mbps: 2}
  - {from: gateway-south, to: hub-uptown, latency_ms: 6, bandwidth_mbps: 2}
  - {from: gateway-south, to: hub-downtown, latency_ms: 3, bandwidth_mbps: 2}
  - {from: gateway-south-west, to: hub-uptown, latency_ms: 7, bandwidth_mbps: 2}
  - {from: gateway-south-west, to: hub-downtown, latency_ms: 3, bandwidth_mbps: 2}
  - {from: gateway-west, to: hub-uptown, latency_ms: 6, bandwidth_mbps: 2}
  - {from: gateway-west, to: hub-downtown, latency_ms: 4, bandwidth_mbps: 2}
  - {from: hub-uptown, to: town-hall, latency_ms: 2, bandwidth_mbps: 10}
  - {from: hub-downtown, to: town-hall, latency_ms: 2, bandwidth_mbps: 10}

streams:
  - name: air
    schema:
      - {name: ts, type: uint64}
      - {name: station, type: uint16, distinct: 20}
      - {name: district, type: uint8, distinct: 4}
      - {name: no2, type: float32}
      - {name: pm10, type: float32}
    sources:
      - {tier: sensor, rate: 50, generate: {columns: {station: source}}}

sinks:
  - {name: alerts, node: town-hall}

query: |
  SELECT start, district, AVG(no2) AS mean_no2 FROM air
  GROUP BY district WINDOW TUMBLING(ts, SIZE 10 SEC)
  HAVING AVG(no2) > 40
  INTO alerts

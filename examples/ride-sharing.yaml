# A ride-sharing fleet, after the Governor paper (section 2.3). All figures are made up.
#
# Three ways lead from the cars and scooters to the cloud:
#   fast   the fibre ring: mobile masts, two exchanges and a peering point; many hops, narrow
#   wide   the depots' leased lines through the carrier's core; slow, but with room for bursts
#   short  the broadcast tower, which every vehicle reaches, and which reaches the cloud in one hop
# Each of the five queries has its own demands, and so its own policy. x and y only draw the map.
nodes:
  - {id: cloud,          tier: cloud,   x: 100, y: 30, slots: 16}
  - {id: peering-point,  tier: fog,     x: 78,  y: 50, slots: 4}
  - {id: carrier-core,   tier: fog,     x: 78,  y: 10, slots: 4}
  - {id: exchange-north, tier: fog,     x: 56,  y: 58, slots: 6}
  - {id: exchange-south, tier: fog,     x: 56,  y: 43, slots: 6}
  - {id: tower,          tier: fog,     x: 52,  y: 30, slots: 8}
  - {id: depot-east,     tier: fog,     x: 56,  y: 17, slots: 6}
  - {id: depot-west,     tier: fog,     x: 56,  y: 2,  slots: 6}
  - {id: mast-harbour,   tier: gateway, x: 30,  y: 60, slots: 3}
  - {id: mast-station,   tier: gateway, x: 30,  y: 50, slots: 3}
  - {id: mast-airport,   tier: gateway, x: 30,  y: 40, slots: 3}
  - {id: wifi-market,    tier: gateway, x: 30,  y: 20, slots: 3}
  - {id: wifi-campus,    tier: gateway, x: 30,  y: 10, slots: 3}
  - {id: wifi-park,      tier: gateway, x: 30,  y: 0,  slots: 3}
  - {id: car-1,          tier: sensor,  x: 0,   y: 58, slots: 6}
  - {id: car-2,          tier: sensor,  x: 0,   y: 50, slots: 6}
  - {id: car-3,          tier: sensor,  x: 0,   y: 42, slots: 6}
  - {id: car-4,          tier: sensor,  x: 0,   y: 34, slots: 6}
  - {id: scooter-1,      tier: sensor,  x: 0,   y: 26, slots: 4}
  - {id: scooter-2,      tier: sensor,  x: 0,   y: 18, slots: 4}
  - {id: scooter-3,      tier: sensor,  x: 0,   y: 10, slots: 4}
  - {id: scooter-4,      tier: sensor,  x: 0,   y: 2,  slots: 4}

links:
  # Fast
  - {from: car-1,          to: mast-harbour,   latency_ms: 4,  bandwidth_mbps: 2}
  - {from: car-2,          to: mast-harbour,   latency_ms: 5,  bandwidth_mbps: 2}
  - {from: car-3,          to: mast-station,   latency_ms: 4,  bandwidth_mbps: 2}
  - {from: car-4,          to: mast-airport,   latency_ms: 6,  bandwidth_mbps: 2}
  - {from: scooter-1,      to: mast-station,   latency_ms: 5,  bandwidth_mbps: 1}
  - {from: scooter-2,      to: mast-station,   latency_ms: 6,  bandwidth_mbps: 1}
  - {from: scooter-3,      to: mast-airport,   latency_ms: 5,  bandwidth_mbps: 1}
  - {from: scooter-4,      to: mast-airport,   latency_ms: 7,  bandwidth_mbps: 1}
  - {from: mast-harbour,   to: exchange-north, latency_ms: 1,  bandwidth_mbps: 3}
  - {from: mast-station,   to: exchange-north, latency_ms: 2,  bandwidth_mbps: 3}
  - {from: mast-station,   to: exchange-south, latency_ms: 1,  bandwidth_mbps: 3}
  - {from: mast-airport,   to: exchange-south, latency_ms: 2,  bandwidth_mbps: 3}
  - {from: exchange-north, to: peering-point,  latency_ms: 2,  bandwidth_mbps: 4}
  - {from: exchange-south, to: peering-point,  latency_ms: 2,  bandwidth_mbps: 4}
  - {from: peering-point,  to: cloud,          latency_ms: 3,  bandwidth_mbps: 6}
  # Wide
  - {from: car-1,          to: wifi-market,    latency_ms: 9,  bandwidth_mbps: 20}
  - {from: car-2,          to: wifi-market,    latency_ms: 8,  bandwidth_mbps: 20}
  - {from: car-3,          to: wifi-campus,    latency_ms: 9,  bandwidth_mbps: 20}
  - {from: car-4,          to: wifi-park,      latency_ms: 10, bandwidth_mbps: 20}
  - {from: scooter-1,      to: wifi-market,    latency_ms: 8,  bandwidth_mbps: 10}
  - {from: scooter-2,      to: wifi-campus,    latency_ms: 9,  bandwidth_mbps: 10}
  - {from: scooter-3,      to: wifi-campus,    latency_ms: 8,  bandwidth_mbps: 10}
  - {from: scooter-4,      to: wifi-park,      latency_ms: 9,  bandwidth_mbps: 10}
  - {from: wifi-market,    to: depot-east,     latency_ms: 6,  bandwidth_mbps: 50}
  - {from: wifi-campus,    to: depot-east,     latency_ms: 7,  bandwidth_mbps: 40}
  - {from: wifi-campus,    to: depot-west,     latency_ms: 6,  bandwidth_mbps: 50}
  - {from: wifi-park,      to: depot-west,     latency_ms: 5,  bandwidth_mbps: 50}
  - {from: depot-east,     to: carrier-core,   latency_ms: 8,  bandwidth_mbps: 100}
  - {from: depot-west,     to: carrier-core,   latency_ms: 9,  bandwidth_mbps: 100}
  - {from: carrier-core,   to: cloud,          latency_ms: 12, bandwidth_mbps: 200}
  # Short
  - {from: car-1,          to: tower,          latency_ms: 28, bandwidth_mbps: 1}
  - {from: car-2,          to: tower,          latency_ms: 26, bandwidth_mbps: 1}
  - {from: car-3,          to: tower,          latency_ms: 25, bandwidth_mbps: 1}
  - {from: car-4,          to: tower,          latency_ms: 24, bandwidth_mbps: 1}
  - {from: scooter-1,      to: tower,          latency_ms: 24, bandwidth_mbps: 0.5}
  - {from: scooter-2,      to: tower,          latency_ms: 25, bandwidth_mbps: 0.5}
  - {from: scooter-3,      to: tower,          latency_ms: 26, bandwidth_mbps: 0.5}
  - {from: scooter-4,      to: tower,          latency_ms: 28, bandwidth_mbps: 0.5}
  - {from: tower,          to: cloud,          latency_ms: 20, bandwidth_mbps: 2}

# Vehicles run on batteries, and the radio is what drains them.
tiers:
  sensor: {uj_per_byte: 4, uj_per_row: 1}

streams:
  - name: car_positions
    schema: &position
      - {name: ts, type: uint64}
      - {name: vehicle, type: uint32, distinct: 4}
      - {name: lat, type: float64}
      - {name: lon, type: float64}
      - {name: speed, type: float32}
      - {name: rented, type: boolean}
    sources:
      - node: [car-1, car-2, car-3, car-4]
        rate: 20
        generate: &city
          columns: {vehicle: source, lat: {min: 52.4, max: 52.6}, lon: {min: 13.2, max: 13.6}}
  - name: scooter_positions
    schema: *position
    sources:
      - {node: [scooter-1, scooter-2, scooter-3, scooter-4], rate: 10, generate: *city}
  - name: trips
    schema:
      - {name: trip_ts, type: uint64}
      - {name: trip_vehicle, type: uint32, distinct: 8}
      - {name: customer, type: uint64}
      - {name: metres, type: uint32}
      - {name: finished, type: boolean}
    sources:
      - tier: sensor
        rate: 1
        generate: {columns: {trip_vehicle: source, metres: {min: 200, max: 20000}}}
  - name: telemetry
    schema:
      - {name: ts, type: uint64}
      - {name: vehicle, type: uint32, distinct: 8}
      - {name: motor_celsius, type: float32}
      - {name: vibration, type: float32}
      - {name: battery_percent, type: float32}
      - {name: fault_code, type: uint16}
    sources:
      - tier: sensor
        rate: 200
        generate: {columns: {vehicle: source, fault_code: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 17]}}
  - name: heartbeats
    schema:
      - {name: beat_ts, type: uint64}
      - {name: beat_vehicle, type: uint32, distinct: 8}
      - {name: signal_dbm, type: int16}
    sources:
      - tier: sensor
        rate: 1
        generate: {columns: {beat_vehicle: source, signal_dbm: {min: -102, max: -50}}}

sinks:
  - {name: live_map, node: cloud}
  - {name: invoices, node: cloud}
  - {name: dashboard, node: cloud}
  - {name: operations, node: cloud}
  - {name: charging, node: cloud}

query:
  # Customers see the free vehicles move.
  - name: tracking
    strategy: low-latency
    query: |
      SELECT vehicle, lat, lon FROM car_positions WHERE NOT rented
      UNION
      SELECT vehicle, lat, lon FROM scooter_positions WHERE NOT rented
      INTO live_map
  # No finished trip may be lost.
  - name: billing
    strategy: fault-tolerance
    selectivity: 0.05
    query: |
      SELECT customer, trip_vehicle, 100 + metres / 40 AS cents FROM trips WHERE finished
      INTO invoices
  # Motors report in bursts while they run.
  - name: statistics
    strategy: high-throughput
    query: |
      SELECT vehicle, AVG(motor_celsius) AS heat, MAX(vibration) AS shaking
      FROM telemetry WHERE vibration > 0
      GROUP BY vehicle WINDOW SLIDING(ts, SIZE 1 MIN, ADVANCE BY 10 SEC)
      INTO dashboard
  # A weak signal together with a fault calls for a visit, but there is no hurry.
  - name: health
    strategy: min-resource
    selectivity: 0.02
    query: |
      SELECT vehicle, fault_code, signal_dbm
      FROM (SELECT * FROM telemetry WHERE fault_code > 0)
      INNER JOIN (SELECT * FROM heartbeats WHERE signal_dbm < -100)
      ON vehicle = beat_vehicle WINDOW TUMBLING(ts, beat_ts, SIZE 10 SEC)
      INTO operations
  # Watching the batteries must not empty them.
  - name: batteries
    strategy: min-energy
    selectivity: 0.1
    query: |
      SELECT vehicle, MIN(battery_percent) AS lowest FROM telemetry WHERE battery_percent < 20
      GROUP BY vehicle WINDOW TUMBLING(ts, SIZE 1 MIN)
      INTO charging

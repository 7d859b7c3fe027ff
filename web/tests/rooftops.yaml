# Small enough for a worker on each node, with windows short enough to wait for.
nodes:
  - { id: cloud, slots: 8, capacity: 1000 }
  - { id: hub, slots: 4, capacity: 400 }
  - { id: north, slots: 2 }
  - { id: <i>south, slots: 2 }
links:
  - { from: north, to: hub, latency_ms: 30 }
  - { from: <i>south, to: hub, latency_ms: 40 }
  - { from: hub, to: cloud, latency_ms: 50 }
streams:
  - name: air
    schema: [{ name: ts, type: uint64 }, { name: gas, type: varsized }]
    sources:
      - { node: north, rate: 40, generate: { columns: { gas: [<b>no2</b>] } } }
      - { node: <i>south, rate: 60, generate: { columns: { gas: [<b>no2</b>] } } }
sinks:
  - { name: out, node: cloud }
query: |
  SELECT start, gas, COUNT(*) AS samples FROM air
  GROUP BY gas WINDOW TUMBLING(ts, SIZE 500 MS) INTO out

format: 1
tiers: {fog: {uj_per_byte: 0.1, uj_per_row: 2}}
nodes:
  - &cam {id: a, tier: sensor, slots: 0, address: 10.0.0.1}
  - {<<: *cam, id: b, weight: 2}
  - {id: sink, tier: fog, capacity: unlimited}
links:
  - {from: a, to: sink, latency_ms: 2, both_ways: true}
  - {from: b, to: a, bandwidth_mbps: 1_000}
streams:
  - name: heat
    schema: [ts, {name: value, type: float64, nullable: true, distinct: 9}]
    sources:
      - {tier: sensor, rate: 5, by_weight: true, file: "{node}.csv", lateness_ms: 10}
      - {node: a, mqtt: "mqtt://localhost/heat/#"}
      - {node: sink, tcp: {address: "[::1]:9000", reconnect: yes}}
sinks: [{name: out, node: sink, file: out.jsonl}]
query:
  - |
    SELECT * FROM heat
  - {query: SELECT ts FROM heat, name: q, strategy: min-energy, selectivity: 0.1, pins: {filter: a}}

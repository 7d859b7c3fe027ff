# What the targets `plans` and `sql` refer to. The sink comes first, and the links last.
nodes:
  - {id: sink, x: 0, y: 0, weight: 0}
  - {id: r, x: 3, y: 0, weight: 0, slots: 4, capacity: 900, tier: fog}
  - {id: a, x: 3, y: 4, slots: 2, tier: sensor}
  - {id: b, x: 8, y: 3, weight: 3, slots: 0, tier: sensor}
streams:
  - name: heat
    schema: [ts, {name: zone, type: uint32, distinct: 8}, {name: value, type: float64, nullable: true}]
    sources: [{tier: sensor, rate: 100}]
  - name: cars
    schema: [{name: at, type: int64}, {name: zone, type: int8}, {name: speed, type: float32},
             {name: plate, type: varsized, nullable: true}, {name: kind, type: char}, {name: free, type: boolean}]
    sources: [{node: b, rate: 5}]
sinks: [{name: out, node: sink}]
links:
  - {from: b, to: a, latency_ms: 5}
  - {from: b, to: r, latency_ms: 6, bandwidth_mbps: 1}
  - {from: a, to: r, latency_ms: 4, both_ways: true}
  - {from: a, to: sink, latency_ms: 5}
  - {from: r, to: sink, latency_ms: 3}

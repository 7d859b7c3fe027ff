nodes: [a]
streams:
  - name: s
    schema: [ts, {name: i, type: int8, distinct: 300}, {name: f, type: float32, nullable: true},
             {name: t, type: varsized}, {name: c, type: char}, {name: b, type: boolean}]
    sources:
      - {node: a, rate: 500, generate: true}
      - {node: a, generate: {rows: 7, seed: 1, start_ms: 5, columns: {ts: sequence, i: {min: -5, max: 5}, f: [1.5, null], t: source}}}

workers:
  - host: a:8080
    max_operators: 2
    downstream:
      - b:8080 # the mast
      - "c:8080"
  - {host: b:8080, downstream: [c:8080], data_address: b:9090}
  - {grpc: c:8080, capacity: 8}
logical: [{name: s, schema: [id, {name: v, type: FLOAT64}]}]
physical:
  - logical: s
    host: a:8080
    type: Generator
    parser_config: {type: CSV}
    source_config:
      generator_rate_config: emit_rate 10
      stop_generator_when_sequence_finishes: ONE
      max_runtime_ms: 5000
      generator_schema: |
        SEQUENCE UINT64 0 100 1
        NORMAL_DISTRIBUTION FLOAT64 5 2
sinks: [{name: out, host: c:8080, type: File, config: {file_path: out.csv}}]
query: SELECT * FROM s INTO out

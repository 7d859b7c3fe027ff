# A NebulaStream topology. Three refrigerated trucks report to a depot, over a mast or a satellite.
# All figures are made up.
query: |
  SELECT start, truck, MAX(celsius) AS warmest FROM fridge WHERE celsius > 8
  GROUP BY truck WINDOW TUMBLING(ts, SIZE 1 MIN)
  INTO alerts

sinks:
  - name: alerts
    host: depot:8080
    type: File
    config: {file_path: alerts.csv, output_format: CSV}

logical:
  - name: fridge
    schema:
      - {name: ts, type: UINT64}
      - {name: truck, type: UINT8}
      - {name: celsius, type: FLOAT64}

physical:
  - logical: fridge
    host: truck-1:8080
    type: File
    parser_config: {type: CSV}
    source_config: {file_path: truck-1.csv}
  - logical: fridge
    host: truck-2:8080
    type: File
    parser_config: {type: CSV}
    source_config: {file_path: truck-2.csv}
  - logical: fridge
    host: truck-3:8080
    type: File
    parser_config: {type: CSV}
    source_config: {file_path: truck-3.csv}

workers:
  - {host: truck-1:8080, max_operators: 2, downstream: [mast:8080, satellite:8080]}
  - {host: truck-2:8080, max_operators: 2, downstream: [mast:8080, satellite:8080]}
  - {host: truck-3:8080, max_operators: 2, downstream: [mast:8080, satellite:8080]}
  - {host: mast:8080, max_operators: 4, downstream: [depot:8080]}
  - {host: satellite:8080, max_operators: 0, downstream: [depot:8080]}
  - {host: depot:8080, max_operators: 8}

format: 1
name: high-throughput
description: The most room for rates to grow before a link fills.
paths: [widest]
assignment: [non-blocking-near-source, blocking-near-sink]

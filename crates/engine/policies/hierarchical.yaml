format: 1
name: hierarchical
description: Low latency, with windows aggregated in a tree to spare the links and the sink.
paths: [lowest-latency]
assignment: [non-blocking-near-source, replicate, aggregation-tree]

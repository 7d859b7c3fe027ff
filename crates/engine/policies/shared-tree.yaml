format: 1
name: shared-tree
description: As hierarchical, and what several queries have in common runs once.
paths: [lowest-latency]
assignment: [non-blocking-near-source, share-operators, aggregation-tree]

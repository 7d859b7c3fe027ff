format: 1
name: fault-tolerance
description: Two copies on independent routes, so that no single failure loses a result.
paths: [all-paths]
assignment: [shared-nodes, replicate]

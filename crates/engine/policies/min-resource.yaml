format: 1
name: min-resource
description: The fewest slots and nodes.
paths: [common-path]
assignment: [share-operators, avoid-replication]

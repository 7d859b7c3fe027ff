format: 1
name: min-energy
description: The least energy for sending bytes and processing rows.
paths: [common-path]
assignment: [non-blocking-near-source, share-operators, avoid-replication]

format: 1
name: low-latency
description: The least latency from each source to the sink.
paths: [lowest-latency]
assignment: [non-blocking-near-source, replicate]

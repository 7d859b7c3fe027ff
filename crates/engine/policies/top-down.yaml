format: 1
name: top-down
description: Every operator as near the sink as it fits.
paths: [lowest-latency]
assignment: [non-blocking-near-sink, blocking-near-sink, replicate]

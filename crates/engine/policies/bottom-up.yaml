format: 1
name: bottom-up
description: Every operator as near its sources as it fits.
paths: [lowest-latency]
assignment: [non-blocking-near-source, blocking-near-source, replicate]

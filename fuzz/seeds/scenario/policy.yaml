format: 1
name: mine
description: >
  Quick.
paths: [low-delay]
assignment: a, b

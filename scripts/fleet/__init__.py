"""A fleet in network namespaces, for `scripts/field-trial` and `scripts/bench-fleet`."""

//! Runs the operators that a plan puts on one node. Internal to Tributary.

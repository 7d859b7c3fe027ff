//! Reading and writing every format.

mod changes;
mod matrices;
mod measured;
mod node_tables;
mod plans;
mod properties;
mod scenarios;

/// Texts that match a pattern. As a strategy, the bare pattern would be compiled again for each text.
fn matching(pattern: &str) -> impl proptest::strategy::Strategy<Value = String> + use<> {
    proptest::string::string_regex(pattern).unwrap()
}

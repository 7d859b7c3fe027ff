//! How large the slow tests are. The tests of other crates include this file.

/// `full` under `scripts/test --full`, which sets `TRIBUTARY_FULL`, and otherwise `usual`.
pub(crate) fn sized<T>(usual: T, full: T) -> T {
    if std::env::var_os("TRIBUTARY_FULL").is_some() { full } else { usual }
}

//! Operators on rows.

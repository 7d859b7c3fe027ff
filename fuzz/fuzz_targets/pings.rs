//! fping's output, RIPE Atlas results and Markdown tables, which all become CSV. An input is one file.

#![no_main]

use tributary_formats::{Matrix, TableOptions, as_text};
use tributary_fuzz::use_one_thread;

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| check(input));

fn check(input: &[u8]) {
    let options = TableOptions::new();
    // Libraries read what is packed, and one of them panics on damage, which the reader catches.
    if !input.starts_with(b"PAR1")
        && !input.starts_with(b"\x1F\x8B")
        && as_text("host.txt", input.into(), &options).is_ok()
    {
        _ = Matrix::parse("host.txt", input.into(), &options);
    }
}

//! `tributary completions`.

use std::io::{self, Write};

use clap::Args;
use clap_complete::Shell;

use crate::console::unless_reader_left;
use crate::failure::{Failure, Verdict};

#[derive(Args)]
pub(crate) struct Flags {
    /// The shell to write a script for
    shell: Shell,
}

pub(crate) fn run(flags: &Flags) -> Result<Verdict, Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut crate::program(), "tributary", &mut script);
    unless_reader_left(io::stdout().write_all(&script))?;
    Ok(Verdict::Valid)
}

//! `tributary stop`.

use clap::Args;
use tributary_model::wording::quoted;

use crate::client::ClientFlags;
use crate::console::Console;
use crate::failure::{Failure, Verdict};

#[derive(Args)]
pub(crate) struct Flags {
    /// The query's name, or its id
    query: String,

    #[command(flatten)]
    client: ClientFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let client = flags.client.client(console)?;
    let query = client.find(&flags.query)?;
    client.call::<()>("DELETE", &format!("queries/{}", query.id), &[])?;
    console
        .result(&format!("Stopped {} (id {}).", quoted(&query.name), query.id), false)
        .map(|()| Verdict::Valid)
}

//! `tributary backup` and `tributary restore`.

use std::path::PathBuf;

use clap::Args;
use tributary_coordinator::{CatalogPlace, Copied, SharedCatalog, copy_catalog};
use tributary_model::wording::{count, quoted};

use super::serve::CatalogFlags;
use crate::console::Console;
use crate::failure::{Failure, Verdict};

#[derive(Args)]
pub(crate) struct BackupFlags {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Write over a file that is there
    #[arg(long)]
    replace: bool,

    #[command(flatten)]
    catalog: CatalogFlags,
}

#[derive(Args)]
pub(crate) struct RestoreFlags {
    /// A backup; or, to move a catalog across, its folder or its PostgreSQL URL
    #[arg(value_name = "FROM")]
    from: PathBuf,

    /// Give up what the catalog holds now. A folder keeps that as catalog.sqlite.replaced
    #[arg(long)]
    replace: bool,

    #[command(flatten)]
    catalog: CatalogFlags,
}

pub(crate) fn backup(flags: &BackupFlags, console: &Console) -> Result<Verdict, Failure> {
    copy(&flags.catalog.place()?, CatalogPlace::File(flags.out.clone()), flags.replace, console)
}

pub(crate) fn restore(flags: &RestoreFlags, console: &Console) -> Result<Verdict, Failure> {
    let from = match flags.from.to_str().filter(|it| SharedCatalog::is_url(it)) {
        Some(url) => CatalogPlace::Shared(SharedCatalog::at(url)?.into()),
        None if flags.from.is_dir() => CatalogPlace::Folder(flags.from.clone()),
        None => CatalogPlace::File(flags.from.clone()),
    };
    copy(&from, flags.catalog.place()?, flags.replace, console)
}

fn copy(
    from: &CatalogPlace,
    mut to: CatalogPlace,
    replaces: bool,
    console: &Console,
) -> Result<Verdict, Failure> {
    console.step(&format!("copying {from}"));
    let Copied { topology, query_count, policy_count } = copy_catalog(from, &mut to, replaces)?;
    let topology = topology.map_or("none".to_owned(), |it| quoted(&it));
    let [queries, policies] = [query_count, policy_count].map(count);
    let text = format!(
        "Copied {from} to {to}. Topology: {topology}. Queries: {queries}. Policies of its own: {policies}."
    );
    console.result(&text, false).map(|()| Verdict::Valid)
}

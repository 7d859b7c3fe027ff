//! `--plan NAME=FILE`.

use std::path::PathBuf;

use crate::failure::Failure;

/// A plan or a tree that someone's own algorithm made.
#[derive(Clone)]
pub(super) struct OwnPlan {
    pub(super) name: String,
    pub(super) file: PathBuf,
}

impl OwnPlan {
    pub(super) fn parse(text: &str) -> Result<Self, &'static str> {
        match text.split_once('=').map(|(name, file)| (name.trim(), file)) {
            None | Some(("", _) | (_, "")) => Err("write NAME=FILE, as in mine=tree.csv"),
            Some((name, _)) if name.contains(char::is_control) => {
                Err("a name holds no line breaks or other control characters")
            }
            Some((name, file)) => Ok(Self { name: name.to_owned(), file: file.into() }),
        }
    }
}

/// Refuses a name that would stand for two rows.
pub(super) fn check_names<'a>(
    plans: &'a [OwnPlan],
    taken: impl Iterator<Item = &'a str>,
) -> Result<(), Failure> {
    let mut taken: Vec<&str> = taken.collect();
    for OwnPlan { name, .. } in plans {
        if taken.contains(&name.as_str()) {
            return Err(Failure(format!(
                "two entries are named {name:?}; give --plan another name"
            )));
        }
        taken.push(name);
    }
    Ok(())
}

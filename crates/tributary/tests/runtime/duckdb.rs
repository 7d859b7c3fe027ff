//! DuckDB as the judge of results with times and statistics. `scripts/test` installs it.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

/// Takes a list of statements, and gives the rows of each.
const PROGRAM: &str = "
import duckdb, json, sys
database = duckdb.connect(config={'threads': 1, 'autoinstall_known_extensions': False})
database.execute(\"SET TimeZone = 'UTC'; SET enable_progress_bar = false\")
json.dump([database.execute(sql).fetchall() for sql in json.load(sys.stdin)], sys.stdout)
";

pub(crate) type Rows = Vec<Vec<Value>>;

pub(crate) fn ask(folder: &Path, statements: &[String]) -> Vec<Rows> {
    let python = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../python/bin/python");
    let mut command = Command::new(python);
    command.current_dir(folder).args(["-c", PROGRAM]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child =
        command.spawn().expect("this test needs DuckDB; scripts/python-tools installs it");
    child.stdin.take().unwrap().write_all(&serde_json::to_vec(statements).unwrap()).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout)
        .expect("DuckDB's error is above")
}

/// Whether two cells are equal, or numbers within a share of the second.
pub(crate) fn agree(ours: &Value, theirs: &Value, share: f64) -> bool {
    match ours.as_f64().zip(theirs.as_f64()) {
        Some((ours, theirs)) => (ours - theirs).abs() <= share * theirs.abs() + 1e-9,
        None => ours == theirs,
    }
}

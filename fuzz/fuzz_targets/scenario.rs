//! YAML and JSON: scenarios, NebulaStream's topologies, policies and Consul's coordinates.
//! An input is one of these, a file for `--streams`, and a table that the first may name.

#![no_main]

use tributary_formats::{Contents, PolicyFile, SideFiles, TableOptions};
use tributary_fuzz::{assert_survives_writing, files, read, use_one_thread};

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| check(files(input)));

fn check([document, streams, table]: [&[u8]; 3]) {
    let mut side = SideFiles::new().loader(|path| Ok((path.to_owned(), table.into())));
    if !streams.is_empty() {
        side = side.streams("streams", streams.into());
    }
    match read(document.into(), side, &TableOptions::new()) {
        Ok(file) => {
            _ = (file.sink(None), Contents::of(&file).connections.endpoints().count());
            assert_survives_writing(&file);
        }
        Err(_) => _ = PolicyFile::parse("policy", document.into()),
    }
}

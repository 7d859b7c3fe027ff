//! The patterns of generated sources. An input is a scenario, of either kind.

#![no_main]

use tributary_connectors::{Bookmark, Files, Generate, Input, Replay, SourceSpec};
use tributary_formats::{Contents, SideFiles, TableOptions};
use tributary_fuzz::{read, source, use_one_thread};
use tributary_model::query::Column;

/// Keeps pieces small, and so the target quick.
const MAX_RATE: f64 = 1000.0;

libfuzzer_sys::fuzz_target!(init: use_one_thread(), |input: &[u8]| check(input));

fn check(input: &[u8]) {
    let Ok(file) = read(input.into(), SideFiles::new(), &TableOptions::new()) else { return };
    let contents = Contents::of(&file);
    for stream in &contents.scenario().streams {
        for it in &stream.sources {
            let node = file.table().topology().id(it.node);
            let (_, spec) = contents.connections.source(&stream.name, node, 0);
            if let Input::Generate(settings) = spec.input {
                generate(Generate { is_paced: true, ..settings }, it.rate, &stream.schema);
            }
        }
    }
}

/// Any piece can be made again.
fn generate(settings: Generate, rate: f64, schema: &[Column]) {
    let spec = SourceSpec { input: Input::Generate(settings), ..SourceSpec::default() };
    let (duty, files) = (source(spec, rate.min(MAX_RATE)), Files::new(None).unwrap());
    let Ok(mut replay) = Replay::open(&duty, schema, &files, 1 << 40, Bookmark::default()) else {
        return;
    };
    for number in [0, 1 << 40, u64::MAX - 1] {
        let [first, again] = [(); 2].map(|()| replay.skip_to(number).then(|| replay.next()));
        assert_eq!(first, again);
    }
}

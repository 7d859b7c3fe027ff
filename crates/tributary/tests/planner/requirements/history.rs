//! The backtest finds the statistic that suits how a network changes.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::Value;

use crate::folder::Folder;

const PLACES: usize = 24;
const SLICES: usize = 10;

/// The backtest on a network where some pairs are slow, each slice keeps a pair's state with this chance, and pings have this much noise.
fn backtest(persistence: f64, noise_ms: f64) -> Value {
    let ids: String = (0..PLACES).map(|it| format!("p{it}\n")).collect();
    let folder = Folder::with(&[("nodes.csv", &format!("id\n{ids}"))]);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(5);
    let mut latency = [[0.0; PLACES]; PLACES];
    for slice in 0..SLICES {
        let mut text = "from,to,rtt_ms\n".to_owned();
        for (from, row) in latency.iter_mut().enumerate() {
            for (to, ms) in row.iter_mut().enumerate().take(from) {
                if slice == 0 || !random.random_bool(persistence) {
                    *ms = random.random_range(20.0..200.0);
                }
                let measured = *ms + noise_ms * random.random::<f64>();
                text += &format!("p{from},p{to},{measured}\np{to},p{from},{measured}\n");
            }
        }
        std::fs::write(folder.path().join(format!("{slice}.csv")), text).unwrap();
    }
    let history: String = (0..SLICES).map(|it| format!(" --rtt {it}.csv")).collect();
    folder.json(&format!("place nodes.csv{history} --sink p0 --capacity 24 --effort low --json"), 0)
        ["backtest"]
        .take()
}

#[test]
fn a_network_that_drifts_is_planned_on_its_last_measurement() {
    let backtest = backtest(0.8, 0.0);
    assert_eq!(backtest["statistic"], "last");
    assert!(backtest["gain_ms"].as_f64().unwrap() > 10.0, "{backtest}");
}

#[test]
fn a_steady_network_with_noisy_pings_is_planned_on_all() {
    let backtest = backtest(1.0, 150.0);
    assert!(["mean", "median"].contains(&backtest["statistic"].as_str().unwrap()), "{backtest}");
}

#[test]
fn a_network_without_memory_shows_no_gain_out_of_sample() {
    let backtest = backtest(0.0, 0.0);
    assert!(backtest["gain_ms"].as_f64().unwrap() < 5.0, "{backtest}");
}

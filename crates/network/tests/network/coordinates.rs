//! Coordinates against known truths, and on published matrices.

use std::sync::Arc;

use tributary_formats::{Matrix, TableOptions, Unit};
use tributary_model::{Columns, Link, Measurements, Rows, Space};
use tributary_network::coordinates::{EmbedOptions, Embedding, embed, locate, measure};

use crate::size::sized;
use crate::truth::{self, Cell, drawn, errors, full, measurements, sparse, world};

fn embedded(labels: usize, cells: &[Cell], options: EmbedOptions) -> Embedding {
    let embedding = embed(&measurements(labels, cells), &options, &|_| ()).unwrap();
    let Space { axes, height, .. } = &embedding.space;
    assert!(axes.iter().all(|axis| axis.len() == labels && axis.iter().all(|at| at.is_finite())));
    assert!(height.iter().all(|ms| (0.0..f64::INFINITY).contains(ms)));
    embedding
}

fn suspects(embedding: &Embedding) -> Vec<u32> {
    let mut labels: Vec<u32> = embedding.suspects.iter().map(|suspect| suspect.label).collect();
    labels.sort_unstable();
    labels
}

fn distrusts(embedding: &Embedding, cell: &Cell) -> bool {
    embedding.distrusted.binary_search(&(cell.0, cell.1)).is_ok()
}

#[test]
fn each_truth_is_found_within_its_limit() {
    let eight = EmbedOptions::new().neighbours(8);
    for (name, truth, options, limit) in [
        ("line", truth::line(40), eight, 0.005),
        ("line on one axis", truth::line(40), eight.dimensions(1), 0.005),
        ("grid", truth::grid(7), eight, 0.001),
        ("grid without heights", truth::grid(7), eight.height(false), 0.001),
        ("split", truth::split(40), eight, 0.01),
        ("circle", truth::circle(40), eight, 0.005),
        ("world", world(60, 0), eight, 0.01),
        ("world in 3 dimensions", world(60, 0), eight.dimensions(3), 0.02),
        ("world in 5 dimensions", world(60, 0), eight.neighbours(16).dimensions(5), 0.02),
    ] {
        for seed in 0..2 {
            let found = embedded(truth.height.len(), &full(&truth, 0.0), options.seed(seed));
            let [_, p90] = errors(&found.space, &truth);
            assert!(p90 < limit, "{name}, seed {seed}: {p90}");
            assert_eq!(found.accuracy.triangle_violation_share, Some(0.0), "{name}");
            assert_eq!(found.warnings, [""; 0], "{name}");
        }
    }
}

#[test]
fn a_large_sparse_network_embeds_alike_on_any_number_of_threads() {
    let truth = world(17_000, 0);
    let cells = sparse(&truth, 12, 0.02);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| embedded(17_000, &cells, EmbedOptions::new()))
    });
    assert!(one == three);
    let [median, p90] = errors(&one.space, &truth);
    assert!(median < 0.01 && p90 < 0.05, "{median}, {p90}");
    assert_eq!(suspects(&one), [0; 0]);
}

#[test]
fn the_error_is_taken_on_pairs_that_the_fit_did_not_see() {
    let cells = full(&world(50, 0), 0.2);
    let few = embedded(50, &cells, EmbedOptions::new().neighbours(10)).accuracy;
    assert!(!few.held_out && (250..=500).contains(&few.pairs_used), "{few:?}");
    let all = embedded(50, &cells, EmbedOptions::new()).accuracy;
    assert!(all.held_out && (80..160).contains(&all.pairs_unseen), "{all:?}");
    for accuracy in [few, all] {
        assert_eq!(accuracy.pairs_used + accuracy.pairs_unseen, 50 * 49 / 2);
        // The noise alone has a median of 0.1, and nothing predicts it.
        assert!(accuracy.median_relative_error > Some(0.09), "{accuracy:?}");
    }
}

#[test]
fn triangles_are_counted_where_all_three_sides_were_measured() {
    let share = |cells| embedded(4, cells, EmbedOptions::new()).accuracy.triangle_violation_share;
    let cells = [(0, 1, 5.0), (2, 1, 5.0), (1, 3, 5.0), (0, 2, 12.0), (3, 2, 6.0)];
    assert_eq!(
        [share(&cells[..3]), share(&cells[..4]), share(&cells)],
        [None, Some(1.0), Some(0.5)]
    );
}

#[test]
fn the_smallest_and_oddest_inputs_embed() {
    let options = EmbedOptions::new();
    assert!(embedded(1, &[], options).warnings[0].contains("mean nothing"));
    for options in [options, options.height(false), options.dimensions(64)] {
        for ms in [0.0, 1e-300, 0.02, 7.0, 1e12] {
            let two = embedded(2, &[(0, 1, ms)], options);
            assert!((two.space.predicted_ms(0, 1) - ms).abs() <= 1e-3 * ms + 1e-6, "{two:?}");
            assert_eq!((two.accuracy.median_relative_error, two.warnings.len()), (None, 0));
        }
    }
    let extremes = [0.0, 1e12, 1e-30, f64::INFINITY, 3.0, f64::NAN, 0.0];
    let odd = |(at, cell): (usize, &Cell)| (cell.0, cell.1, extremes[at * at % 11 % 7]);
    let cells: Vec<_> = full(&truth::line(12), 0.0).iter().enumerate().map(odd).collect();
    embedded(12, &cells, options);
    let zeros: Vec<_> = cells.iter().map(|cell| (cell.0, cell.1, 0.0)).collect();
    assert!(embedded(12, &zeros, options).space.predicted_ms(3, 4) < 1e-6);
}

#[test]
fn options_out_of_range_are_refused() {
    let options = EmbedOptions::new();
    for options in [options.neighbours(0), options.dimensions(0), options.dimensions(65)] {
        assert!(embed(&measurements(1, &[]), &options, &|_| ()).is_err());
    }
}

#[test]
fn islands_and_unmeasured_labels_are_reported() {
    let cells = [(0, 2, 10.0), (3, 1, 20.0), (0, 1, f64::INFINITY), (4, 0, f64::INFINITY)];
    let found = embedded(5, &cells, EmbedOptions::new());
    assert_eq!(found.island, [0, 1, 0, 1, 2]);
    assert!(found.warnings[0].contains("\"n4\"") && found.warnings[1].contains("2 islands"));
    assert!((found.space.predicted_ms(1, 3) - 20.0).abs() < 0.01);
}

#[test]
fn two_groups_that_one_pair_joins_stay_apart() {
    let truth = truth::split(60);
    let mut cells = full(&truth, 0.0);
    cells.retain(|cell| cell.0 % 2 == cell.1 % 2 || (cell.0, cell.1) == (7, 8));
    let found = embedded(60, &cells, EmbedOptions::new().neighbours(4));
    assert!((found.space.predicted_ms(7, 8) - 101.0).abs() < 5.0);
}

/// Lets a share of the cells of some probes, and a share of all others, report something false.
/// Checks that just those probes are named, every grossly false cell is caught, and few others.
fn screen(
    truth: &Space,
    cells: &[Cell],
    (probes, share): (&[u32], f64),
    scattered: f64,
    false_ms: fn(&Cell) -> f64,
) {
    let is_bad = |cell: &Cell| probes.contains(&cell.0) || probes.contains(&cell.1);
    let is_false =
        |cell: &Cell| drawn(cell.0, cell.1, if is_bad(cell) { share } else { scattered });
    let plant =
        |cell: &Cell| (cell.0, cell.1, if is_false(cell) { false_ms(cell) } else { cell.2 });
    let planted: Vec<_> = cells.iter().map(plant).collect();
    let found = embedded(truth.height.len(), &planted, EmbedOptions::new());
    let case = format!("{} probes, {share}, {scattered}, {}", probes.len(), false_ms(&cells[0]));
    assert_eq!(suspects(&found), probes, "{case}");
    for probe in probes {
        assert!(found.warnings[0].contains(&format!("\"n{probe}\"")), "{case}");
    }
    let is_gross = |cell: &Cell| false_ms(cell) < cell.2 / 6.0 && cell.2 - false_ms(cell) > 45.0;
    let missed = |cell: &&Cell| is_false(cell) && is_gross(cell) && !distrusts(&found, cell);
    assert_eq!(cells.iter().find(missed), None, "{case}");
    let wronged = |cell: &&Cell| !is_bad(cell) && !is_false(cell) && distrusts(&found, cell);
    assert!(cells.iter().filter(wronged).count() * 1000 <= cells.len(), "{case}");
    assert!(errors(&found.space, truth)[0] < 0.03, "{case}");
}

#[test]
fn bad_probes_are_named_whatever_they_report() {
    let truth = world(120, 3);
    let cells = full(&truth, 0.1);
    let many: Vec<u32> = (0..120).step_by(7).collect();
    screen(&truth, &cells, (&[], 0.0), 0.0, |_| 1.0);
    screen(&truth, &cells, (&[], 0.0), 0.03, |_| 1.0);
    screen(&truth, &cells, (&[5], 0.15), 0.002, |_| 0.0);
    screen(&truth, &cells, (&[0, 4, 77], 0.66), 0.005, |_| 1.0);
    screen(&truth, &cells, (&[6, 11], 0.9), 0.0, |_| 2.5);
    screen(&truth, &cells, (&[1, 9, 10, 41], 0.4), 0.002, |_| 15.0);
    screen(&truth, &cells, (&[2, 3], 0.5), 0.002, |cell| 0.2 + f64::from(cell.0 + cell.1) % 4.7);
    screen(&truth, &cells, (&[2, 3], 0.4), 0.0, |cell| cell.2 / 20.0);
    screen(&truth, &cells, (&many, 0.4), 0.002, |_| 1.0);
}

#[test]
fn bad_probes_are_named_in_small_and_in_sparse_matrices() {
    let (small, large) = (world(24, 1), world(600, 1));
    screen(&small, &full(&small, 0.05), (&[4], 0.5), 0.0, |_| 1.0);
    screen(&large, &sparse(&large, 24, 0.05), (&[4, 300], 0.5), 0.002, |_| 1.0);
}

#[test]
fn a_probe_that_is_always_false_ends_up_close_to_no_one() {
    let mut cells = full(&world(60, 0), 0.05);
    cells.iter_mut().filter(|cell| cell.0 == 9 || cell.1 == 9).for_each(|cell| cell.2 = 1.0);
    let found = embedded(60, &cells, EmbedOptions::new());
    assert_eq!((suspects(&found), found.distrusted.len()), (vec![9], 2 * 59));
    assert!((0..9).all(|other| found.space.predicted_ms(9, other) > 50.0));
}

#[test]
fn a_fault_in_one_direction_leaves_the_other_trusted() {
    let mut cells = full(&world(60, 0), 0.05);
    cells.iter_mut().filter(|cell| cell.0 == 9).for_each(|cell| cell.2 = 1.0);
    let found = embedded(60, &cells, EmbedOptions::new());
    assert_eq!((suspects(&found), found.distrusted.len()), (vec![9], 59));
}

#[test]
fn neighbours_behind_one_slow_link_are_believed_even_beside_a_bad_probe() {
    let sites = world(12, 0);
    let truth =
        truth::space((0..96).map(|node| [sites.axes[0][node / 8], sites.axes[1][node / 8], 25.0]));
    let mut cells = full(&truth, 0.01);
    let is_local = |cell: &Cell| cell.0 / 8 == cell.1 / 8;
    let is_false = |cell: &Cell| (cell.0 == 0 || cell.1 == 0) && drawn(cell.0, cell.1, 0.5);
    cells.iter_mut().filter(|cell| is_local(cell) || is_false(cell)).for_each(|cell| cell.2 = 1.0);
    let found = embedded(96, &cells, EmbedOptions::new());
    assert_eq!(suspects(&found), [0]);
    assert!(found.distrusted.iter().all(|&(from, to)| from == 0 || to == 0));
}

#[test]
fn measuring_gives_each_node_the_point_of_its_place() {
    let truth = world(30, 0);
    let mut cells = full(&truth, 0.0);
    cells.retain(|cell| cell.0.min(cell.1) != 3 || cell.0.max(cell.1) != 5);
    cells.iter_mut().filter(|cell| (cell.0, cell.1) == (3, 4)).for_each(|cell| cell.2 = 1.0);
    let matrix = Arc::new(measurements(31, &cells));
    let measured = |place: Vec<u32>, site_ms: f64| {
        let (ids, ones) = (truth::labels(5), vec![1.0; 5]);
        let nodes = Columns { ids, capacity: ones.clone(), weight: ones, ..Columns::default() };
        measure(nodes, place, matrix.clone(), site_ms, false, &|_| ())
    };
    let (topology, warnings) = measured(vec![3, 3, 4, 5, 30], 0.25).unwrap();
    let space = &Columns::of(&topology).space;
    let near = |ms: f64, place: usize| (ms / truth.predicted_ms(3, place) - 1.0).abs() < 0.01;
    assert_eq!([space.link(0, 1), space.link(0, 4)], [Link::Known(0.25), Link::Unusable]);
    assert!(matches!(space.link(0, 2), Link::Distrusted(ms) if near(ms, 4)));
    assert!(matches!(space.link(2, 0), Link::Known(ms) if near(ms, 4)));
    assert!(matches!(space.link(1, 3), Link::Estimated(ms) if near(ms, 5)));
    assert!(warnings[0].starts_with("1 impossibly") && warnings[1].contains("\"n30\""));
    assert!(measured(vec![0; 4], 0.0).is_err() && measured(vec![31; 5], 0.0).is_err());
    assert!(measured(vec![0; 5], f64::NAN).is_err());
}

/// For each of the last 100 nodes, its mean relative error to all others when it is located from
/// ten of them, of which `spoil` may change some. Sorted.
fn located(truth: &Space, spoil: fn(&mut [(u32, f64)])) -> Vec<f64> {
    let error = |node: usize| {
        let peers = (0..10).map(|at| (node + 13 * at) % 100);
        let mut samples: Vec<_> =
            peers.map(|peer| (peer as u32, truth.predicted_ms(node, peer))).collect();
        spoil(&mut samples);
        let (position, height) = locate(truth, &samples).unwrap();
        let mut found = truth.clone();
        found.axes.iter_mut().zip(position).for_each(|(axis, at)| axis[node] = at);
        match found.height.get_mut(node) {
            Some(old) => *old = height,
            None => assert_eq!(height, 0.0),
        }
        let off =
            |peer| (found.predicted_ms(node, peer) / truth.predicted_ms(node, peer) - 1.0).abs();
        (0..100).map(off).sum::<f64>() / 100.0
    };
    let mut errors: Vec<f64> = (100..200).map(error).collect();
    errors.sort_by(f64::total_cmp);
    errors
}

#[test]
fn a_new_node_is_located_despite_an_outlier() {
    let heights = world(200, 0);
    let flat = Space { height: Vec::new(), ..heights.clone() };
    let latitudes: Vec<f64> = heights.axes[1].iter().map(|y| y / 1.5 - 50.0).collect();
    let globe = Space::on_globe(&latitudes, &heights.axes[0], 100.0);
    for (name, truth) in [("heights", heights), ("flat", flat), ("globe", globe)] {
        let worst = located(&truth, |_| ())[99];
        assert!(worst < 0.005, "{name}: {worst}");
        let worst = located(&truth, |samples| (samples[0].1, samples[1].1) = (f64::NAN, -1.0))[99];
        assert!(worst < 0.005, "{name}, with unusable samples: {worst}");
        for errors in [
            located(&truth, |samples| samples[2].1 = 0.0),
            located(&truth, |samples| samples[2].1 *= 9.0),
        ] {
            assert!(errors[94] < 0.02, "{name}, with an outlier: {:?}", &errors[90..]);
        }
    }
}

#[test]
fn one_usable_sample_is_enough_and_none_is_an_error() {
    let truth = truth::split(4);
    assert_eq!(locate(&truth, &[(1, 20.5)]), Ok((vec![100.0, 0.0], 20.0)));
    let flat = Space { height: Vec::new(), ..truth.clone() };
    assert_eq!(locate(&flat, &[(1, 0.0)]), Ok((vec![100.0, 0.0], 0.0)));
    let (position, _) = locate(&flat, &[(0, 30.0)]).unwrap();
    assert!((position[0].hypot(position[1]) - 30.0).abs() < 1e-6);
    for samples in [&[][..], &[(0, f64::NAN), (1, -1.0), (2, f64::INFINITY)], &[(4, 1.0)]] {
        assert!(locate(&truth, samples).is_err());
    }
}

fn published(name: &str) -> Measurements {
    let folder = std::env::var("TRIBUTARY_DATA").expect("TRIBUTARY_DATA names the data folder");
    let bytes = std::fs::read(format!("{folder}/rtt/{name}")).unwrap();
    let unit = if name.starts_with("seattle") { Unit::Seconds } else { Unit::Milliseconds };
    let matrix = Matrix::parse(name, bytes, &TableOptions::default().unit(unit)).unwrap();
    matrix.measurements().clone()
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn published_matrices_embed_within_their_limits() {
    for (name, limit) in
        [("atlas-419.csv", 0.09), ("fit-433.csv", 0.05), ("planetlab-490.txt", 0.075)]
    {
        let matrix = published(name);
        for (neighbours, seed) in
            [16, 32, 64].into_iter().flat_map(|n| (0..sized(1, 5)).map(move |seed| (n, seed)))
        {
            let options = EmbedOptions::new().neighbours(neighbours).seed(seed);
            let accuracy = embed(&matrix, &options, &|_| ()).unwrap().accuracy;
            println!("{name}, {neighbours} neighbours, seed {seed}: {accuracy:?}");
            assert!(accuracy.median_relative_error.unwrap() <= limit);
        }
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn published_clean_matrices_keep_their_shortcuts() {
    let others = ["atlas-419.csv", "fit-433.csv", "planetlab-169.csv", "planetlab-490.txt"];
    let slices = (1..=12).map(|slice| format!("seattle-99/slice-{slice:02}.txt"));
    for name in others.map(String::from).into_iter().chain(slices) {
        let matrix = published(&name);
        let found = embed(&matrix, &EmbedOptions::new(), &|_| ()).unwrap();
        println!("{name}: {} of {} cells distrusted", found.distrusted.len(), matrix.pair_count());
        assert_eq!(suspects(&found), [0; 0], "{name}");
        assert!(found.distrusted.len() * 100 < matrix.pair_count(), "{name}");
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_published_bad_probes_are_named() {
    let matrix = published("atlas-631-bad-probe.csv");
    for seed in 0..sized(2, 5) {
        let found = embed(&matrix, &EmbedOptions::new().seed(seed), &|_| ()).unwrap();
        assert_eq!(suspects(&found), [437, 504, 607]);
        let low = Rows::of(&matrix).pairs().filter(|cell| cell.2 <= 1.0);
        let (caught, kept): (Vec<_>, Vec<_>) = low.partition(|cell| distrusts(&found, cell));
        println!(
            "{} distrusted; of 1 ms or less {}, and {} kept",
            found.distrusted.len(),
            caught.len(),
            kept.len()
        );
        for (from, to, _) in kept {
            assert!(!suspects(&found).contains(&from) && !distrusts(&found, &(to, from, 0.0)));
            let predicted_ms = found.space.predicted_ms(from as usize, to as usize);
            assert!(are_neighbours(Rows::of(&matrix), from, to), "{from}, {to}: {predicted_ms}");
        }
    }
}

/// Whether two labels are about equally far from most others, or both close to a third.
fn are_neighbours(rows: &Rows, a: u32, b: u32) -> bool {
    let thirds = 0..rows.labels.len() as u32;
    let both = thirds.filter_map(|third| rows.get(a, third).zip(rows.get(b, third)));
    let mut both = both.filter(|&(a, b)| a.min(b) > 1.0);
    both.clone().filter(|(a, b)| (a - b).abs() <= 10.0).count() * 2 > rows.labels.len()
        || both.any(|(a, b)| a + b <= 30.0)
}

#[test]
fn a_huge_network_embeds() {
    // Both sizes exhaust the budget of the descent, so both get its short schedule.
    let nodes = sized(100_000, 1_000_000);
    let truth = world(nodes, 0);
    let found = embedded(nodes, &sparse(&truth, 16, 0.05), EmbedOptions::new());
    let [median, p90] = errors(&found.space, &truth);
    println!("against the truth: median {median}, p90 {p90}; {:?}", found.accuracy);
    assert!(median < 0.007 && p90 < 0.028 && found.suspects.is_empty());
}

#[test]
fn a_huge_network_that_the_short_schedule_leaves_unsettled_gets_the_long_one() {
    let truth = world(50_000, 0);
    let mut cells = sparse(&truth, 16, 0.05);
    cells.iter_mut().filter(|it| drawn(it.0, it.1, 0.1)).for_each(|it| it.2 *= 2.5);
    let [median, p90] = errors(&embedded(50_000, &cells, EmbedOptions::new()).space, &truth);
    assert!(median < 0.018 && p90 < 0.12, "{median}, {p90}");
}

#[test]
fn many_labels_embed_in_any_dimensions_and_around_landmarks() {
    let truth = world(17_000, 0);
    let mut cells = sparse(&truth, 8, 0.0);
    let to_landmarks = (6..17_000).flat_map(|from| (0..6).map(move |to| (from, to)));
    cells.extend(
        to_landmarks.map(|(a, b): (u32, u32)| (a, b, truth.predicted_ms(a as usize, b as usize))),
    );
    for dimensions in [2, 3, 4] {
        let found = embedded(17_000, &cells, EmbedOptions::new().dimensions(dimensions));
        assert!(errors(&found.space, &truth)[0] < 0.02, "{dimensions}");
    }
}

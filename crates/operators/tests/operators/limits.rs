//! The largest expressions run, and results that are too large are refused before they are made.

use tributary_operators::{Error, Joiner, Rows, Transform};

use crate::driver::WHOLE;
use crate::tables::{table, text};
use crate::{parse, try_parse, window_step};

fn join(on: &str, schema: &str, sides: [&str; 2]) -> Result<Option<Rows>, Error> {
    let query =
        parse(&format!("SELECT * FROM s JOIN r ON {on} WINDOW TUMBLING(t, SIZE 1 SEC)"), schema);
    let mut joiner = Joiner::new(&query, window_step(&query))?;
    (0..2).try_for_each(|side| joiner.add(side, &table(schema, sides[side])))?;
    joiner.close_windows(u64::MAX)
}

#[test]
fn a_join_with_too_many_pairs_says_so() {
    let rows = ["0,1"; 6000].join(";");
    let error = join("s.k = r.k", "t INT8, k INT8", [&rows; 2]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the join's result for the window that ends at 1000 is larger than 512 MiB; \
         use a shorter window, or a condition that fewer pairs meet"
    );
}

#[test]
fn a_join_counts_the_text_of_its_pairs() {
    let sides = [&format!("0,{}", "x".repeat(1 << 20))[..], &["1,y"; 3000].join(";")];
    for on in ["TRUE", "s.t < r.t"] {
        let outcome = join(on, "t INT8, w VARSIZED", sides);
        assert!(matches!(outcome, Err(Error::JoinTooLarge { end: 1000 })), "{on}");
    }
}

#[test]
fn a_predicate_sees_all_pairs_of_a_large_window() {
    let rows = (0..150).map(|key| format!("0,{key}")).collect::<Vec<_>>().join(";");
    let result = join("s.k < r.k", "t INT8, k INT32", [&rows; 2]).unwrap().unwrap();
    assert_eq!(result.len(), 150 * 149 / 2);
}

#[test]
fn too_much_text_for_a_batch_is_an_error() {
    let (long, rows) = ("x".repeat(100_000), table("w VARSIZED", &["a"; 30_000].join(";")));
    for list in [format!("'{long}'"), format!("w || '{long}'"), format!("'{long}' IN (w, 'b')")] {
        let query = parse(&format!("SELECT {list} FROM s"), "w VARSIZED");
        assert!(matches!(
            Transform::new(&query, 1).unwrap().apply(&rows),
            Err(Error::TextTooLarge)
        ));
    }
}

#[test]
fn the_deepest_and_the_widest_expressions_run() {
    let schema = "a FLOAT64";
    let evaluate = move |list: &str| {
        Some(text(&WHOLE.run(
            &try_parse(&format!("SELECT {list} FROM s"), schema).ok()?,
            &[table(schema, "1")],
        )))
    };
    let check = move || {
        for shape in
            ["(# * a)", "LEAST(#, a)", "CASE WHEN a > 0 THEN # END", "FLOAT64(# IN (a, 1))"]
        {
            let nested =
                |depth| (0..depth).fold("a".to_owned(), |inner, _| shape.replace('#', &inner));
            let deepest = [127, 63, 42, 31].into_iter().find_map(|depth| evaluate(&nested(depth)));
            assert_eq!(deepest.as_deref(), Some("1.0"), "{shape}");
        }
        let terms =
            |count, term: fn(i32) -> String| (1..=count).rev().map(term).collect::<Vec<_>>();
        assert_eq!(evaluate(&terms(900, |it| format!("a = {it}")).join(" OR ")).unwrap(), "true");
        let numbers = terms(1900, |it| it.to_string()).join(", ");
        assert_eq!(
            evaluate(&format!("a IN ({numbers}), LEAST(a + 5, {numbers})")).unwrap(),
            "true,1.0"
        );
    };
    // As much stack as a worker's task has.
    std::thread::Builder::new().stack_size(16 << 20).spawn(check).unwrap().join().unwrap();
}

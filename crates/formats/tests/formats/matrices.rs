//! Latency matrices and lists of pairs as people save them, and the messages for bad ones.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tributary_formats::{Field, Matrix, ReadAs, TableOptions, Unit};
use tributary_model::Rows;

/// The pairs as `a>b 5`, sorted, and the notes.
fn read_with(text: &str, options: &TableOptions) -> Result<(String, String), String> {
    let matrix = Matrix::parse("m.csv", text.into(), options).map_err(|it| it.to_string())?;
    let rows = Rows::of(matrix.measurements());
    let label = |place: u32| rows.labels.get(place as usize);
    let mut pairs: Vec<_> =
        rows.pairs().map(|(from, to, ms)| format!("{}>{} {ms}", label(from), label(to))).collect();
    pairs.sort();
    Ok((pairs.join(", "), matrix.notes().join("\n")))
}

#[track_caller]
fn read(text: &str) -> (String, String) {
    read_with(text, &TableOptions::new()).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

/// `pairs` with other labels in place of a, b and c.
fn relabelled(pairs: &str, [a, b, c]: [&str; 3]) -> String {
    pairs.replace('a', a).replace('b', b).replace('c', c)
}

const FULL: &str = "a>b 5, a>c 7.5, b>a 6, b>c 3, c>a 8, c>b 4";
const SYMMETRIC: &str = "a>b 5, a>c 7, b>a 5, b>c 3, c>a 7, c>b 3";

#[test]
fn every_labelling_and_dialect_gives_the_same_pairs() {
    let labelled = ",a,b,c\na,0,5,7.5\nb,6,0,3\nc,8,4,0\n";
    for text in [
        labelled,
        "a,b,c\n0,5,7.5\n6,0,3\n8,4,0",
        "a,0,5,7.5\nb,6,0,3\nc,8,4,0",
        "id,a,b,c\nc,8,4,0.1\na,-1,5,7.5\nb,6,,3",
        "a b c\na 0 5 7.5\nb 6 0 3\nc 8 4 0",
        ",a,b,c\n0,0,5,7.5\n1,6,0,3\n2,8,4,0",
        ",0,1,2\na,0,5,7.5\nb,6,0,3\nc,8,4,0",
        "# a b c\n0 5 7.5\n6 0 3\n8 4 0",
        "\ta\tb\tc\na\t\t5\t7.500\nb\t6\t\t3\nc\t8\t4\t",
        "rtt (us),a,b,c\na,0,5000,7500\nb,6000,0,3000\nc,8000,4000,0",
        "from/to,a,b,c\na,-,5 ms,7.5ms\nb,0.006 s,-,3\nc,8,4,-",
        &labelled.replace(',', ";").replace('.', ","),
        &labelled.replace('\n', ",,\r\n,,,,,\r\n"),
        &format!("Pings of March\n\n{labelled}# the end"),
        "from,to,rtt\na,b,5\na,c,7.5\nb,a,6\nb,c,3\nc,a,8\nc,b,4\nc,c,1",
        "a b 5\na c 7.5\nb a 6\nb c 3\nc a 8\nc b 4",
        "c,a,timeout\na,b,5\na,c,7.5\nb,a,6\nb,c,3\nc,a,8\nc,b,4",
        "Time;dst_host;max_rtt;avg_rtt_us;Source\n1;b;9;5000;a\n1;c;9;7500;a\n1;a;9;6000;b\n\
         1;c;9;3000;b\n1;a;9;8000;c\n1;b;9;1000;c\n2;b;9;4000;c\n3;b;9;90000;c\n4;b;9;-1;c",
    ] {
        assert_eq!(read(text).0, FULL, "{text}");
    }
}

#[test]
fn numbers_are_labels_where_the_shape_or_the_corner_says_so() {
    for (text, labels) in [
        ("0,5,7.5\n6,0,3\n8,4,0", ["0", "1", "2"]),
        ("10,20,30\n0,5,7.5\n6,0,3\n8,4,0", ["10", "20", "30"]),
        ("007,0,5,7.5\n08,6,0,3\n9,8,4,0", ["007", "08", "9"]),
        (",10,20,30\n10,0,5,7.5\n20,6,0,3\n30,8,4,0", ["10", "20", "30"]),
        ("id,10,20,30\n10,,5,7.5\n20,6,,3\n30,8,4,", ["10", "20", "30"]),
        (",1,2,3\n1,,5,7.5\n2,6,,3\n3,8,4,", ["1", "2", "3"]),
        ("1 2 3\n1 0 5 7.5\n2 6 0 3\n3 8 4 0", ["1", "2", "3"]),
        ("1,2,x\n0,5,7.5\n6,0,3\n8,4,0", ["1", "2", "x"]),
        ("1,2,5\n1,3,7.5\n2,1,6\n2,3,3\n3,1,8\n3,2,4", ["1", "2", "3"]),
    ] {
        assert_eq!(read(text).0, relabelled(FULL, labels), "{text}");
    }
    let (pairs, notes) = read(",5,7\n5,,3\n7,3,");
    assert_eq!(pairs, relabelled(SYMMETRIC, ["0", "1", "2"]));
    assert!(notes.contains("write id in the first cell"), "{notes}");
}

#[test]
fn a_triangle_serves_both_directions() {
    for text in [
        ",a,b,c\na,0\nb,5,0\nc,7,3,0",
        ",a,b,c\na,,,\nb,5,,\nc,7,3,",
        ",a,b,c\na,0,5,7\nb,0,0,3\nc,0,0,0",
        "a,b,c\n5\n7,3",
        "a,b,c\n,5,7\n,,3\n,,",
        "a 0 5 7\nb 0 3\nc 0",
        "a 0\nb 5 0\nc 7 3 0",
    ] {
        let (pairs, notes) = read(text);
        assert!(pairs == SYMMETRIC && !notes.contains("--real-zeros"), "{text}\n{pairs}\n{notes}");
    }
    for text in
        ["0\n5 0\n7 3 0", "5\n7,3", "5,7\n3", ",,\n5,,\n7,3,", ",5,7\n,,3\n,,", "0 5 7\n0 3\n0"]
    {
        assert_eq!(read(text).0, relabelled(SYMMETRIC, ["0", "1", "2"]), "{text}");
    }
}

#[test]
fn gaps_are_not_measured_and_infinity_is_no_way_through() {
    let text = "a,b,c\n0,0,inf\nNaN,0,-1\n2,n/a,0";
    let (pairs, notes) = read(text);
    assert_eq!(pairs, "a>c inf, c>a 2");
    assert!(notes.contains("1 zero as not measured; --real-zeros"), "{notes}");
    let real = TableOptions::new().real_zeros(true);
    assert_eq!(read_with(text, &real).unwrap().0, "a>b 0, a>c inf, c>a 2");
    assert_eq!(read("0,,7\n,,\n8,,0").0, "0>2 7, 2>0 8");
    assert_eq!(read(",p,q\na,1,2\nb,3,\nc,5,6").0, "a>p 1, a>q 2, b>p 3, c>p 5, c>q 6");
}

#[test]
fn units_come_from_the_header_or_the_flag() {
    let (text, seconds) = ("0\t0.25\n0.5\t0", TableOptions::new().unit(Unit::Seconds));
    assert!(read(text).1.contains("looks like seconds"));
    let (pairs, notes) = read_with(text, &seconds).unwrap();
    assert!(pairs == "0>1 250, 1>0 500" && !notes.contains("--unit"), "{notes}");
    let (pairs, notes) = read_with("src,dst,latency_us\na,b,250", &seconds).unwrap();
    assert!(pairs == "a>b 0.25" && notes.contains("--unit s has no effect"), "{notes}");
    assert_eq!(read("from,to,rtt_seconds\na,b,2").0, "a>b 2000");
    assert_eq!(read("east-us,west-us\n0,70\n71,0").0, "east-us>west-us 70, west-us>east-us 71");
}

#[test]
fn flags_settle_a_list_of_pairs() {
    let named = [(Field::From, "p"), (Field::To, "q"), (Field::Rtt, "t2")];
    let options =
        named.iter().fold(TableOptions::new(), |it, &(field, name)| it.column(field, name));
    assert_eq!(read_with("q,p,t1,t2\na,b,1,2", &options).unwrap().0, "b>a 2");
    let pairs = TableOptions::new().read_as(ReadAs::Pairs);
    assert_eq!(read_with("0,1,5\n1,0,7\n2,1,0", &pairs).unwrap().0, "0>1 5, 1>0 7");
}

#[test]
fn a_label_in_two_spellings_is_noted() {
    let is_noted = |one: &str, other: &str| {
        let notes = read(&format!("from,to,rtt\n{one},rome,1\nrome,{other},1")).1;
        notes.contains(&format!("took {one:?} and {other:?} for different places"))
    };
    assert!(
        is_noted("oslo", "Oslo") && is_noted("oslo", "ｏｓｌｏ") && is_noted("a b", "a\u{A0}b")
    );
    assert!(is_noted("köln", "ko\u{308}ln") && !is_noted("北京", "上海"));
}

#[test]
fn a_cell_with_a_unit_shows_its_decimal_mark_too() {
    let pings = "from;to;rtt\na;b;12,345 ms\nb;a;0,5 ms";
    assert_eq!(read(pings).0, read("from,to,rtt\na,b,12.345\nb,a,0.5").0);
    let error = read_with("from;to;rtt\na;b;12,345 ms", &TableOptions::new()).unwrap_err();
    assert!(error.contains("could be 12345 or 12.345"), "{error}");
}

#[test]
fn errors_name_the_place_and_the_remedy() {
    for (text, parts) in [
        ("a,b,c\n0,1,2\n1,0,fast\n2,1,0", &["line 3, column 3", "\"fast\" is not a latency"][..]),
        ("0,1.5,2\n1o,0,2\n2,1,0", &["line 2, column 1", "\"1o\""]),
        ("0,1,2,3\n1,0,2\n2,1,0,3\n1,2,3,0", &["line 2", "3 cells", "4 columns"]),
        ("a,b,c,d\n0,1,2,3\n1,0,2,3", &["2 rows and 4 columns", "--read-as pairs"]),
        ("1,2,3,4\n0,5,6,7\n5,0,8,9\n6,8,0,9", &["beside its diagonal"]),
        ("d,c,b,a\n3,2,1,0\n3,2,0,1\n3,0,2,2\n0,3,3,3", &["different orders"]),
        ("a,b,c,d\n", &["no rows"]),
        ("a,b,a\n0,1,2\n1,0,2\n2,1,0", &["line 1, column 3", "\"a\" is used twice"]),
        (",oslo,rome\noslo,0,1\nroma,1,0", &["line 3, column 1", "did you mean \"rome\""]),
        (",a,b\na,0,1\nb,1,0\nTotal,1,1", &["line 4", "remove it"]),
        ("a,b\n0,1e13\n1,0", &["line 2, column 2", "too large"]),
        ("a,b\n0,0\n0,0", &["no latency", "--real-zeros"]),
        ("a;b\n0;1,234\n1,234;0", &["--decimal"]),
        ("from,to,rtt\na,,1", &["line 2, column 2 (\"to\")", "label is missing"]),
        ("from,to,rtt\n", &["no pairs"]),
        ("from,to,p,q\na,b,1,2", &["--column rtt=NAME", "\"p\", \"q\""]),
        ("from,to,rtt_ns\na,b,1", &["none of ms, s and us"]),
        ("id,x,y\na,1,2\nb,3,4", &["node table", "--read-as"]),
        ("[[0,1],[1,0]]", &["JSON"]),
    ] {
        let error = read_with(text, &TableOptions::new()).expect_err(text);
        assert!(parts.iter().all(|part| error.contains(part)), "{text}\n{error}");
    }
}

#[test]
fn a_wide_matrix_and_its_long_form_agree() {
    const SIZE: usize = 1100;
    let ms =
        |from: usize, to: usize| if (from + to).is_multiple_of(9) { 1 + from * 3 + to } else { 0 };
    let (mut square, mut long) = (String::new(), String::from("from,to,rtt\n"));
    for from in 0..SIZE {
        let row: Vec<_> = (0..SIZE).map(|to| ms(from, to).to_string()).collect();
        square += &(row.join(",") + "\n");
        for to in (0..SIZE).filter(|&to| ms(from, to) > 0) {
            long += &format!("{from},{to},{}\n", ms(from, to));
        }
    }
    assert!(read(&square).0 == read(&long).0);
    // A line break in quotes sends the reader from its chunks to the end in one piece.
    let label = "x\n".repeat(400);
    let quoted = long.clone() + &format!("\"{label}\",1,2\n").repeat(400);
    assert!(read(&quoted).0 == format!("{}, {label}>1 2", read(&long).0));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_grid_of_cells_panics(
        rows in prop::collection::vec(prop::collection::vec(0..10_usize, 0..6), 0..6),
        separator in prop::sample::select(&[",", " ", "\t"][..]),
        form in prop::option::of(prop::sample::select(&[ReadAs::Matrix, ReadAs::Pairs][..])),
    ) {
        const CELLS: [&str; 10] = ["", "0", "1", "2", "2.5", "a", "b", "from", "to", "#"];
        let row = |row: &Vec<usize>| row.iter().map(|&it| CELLS[it]).collect::<Vec<_>>().join(separator);
        let text = rows.iter().map(row).collect::<Vec<_>>().join("\n");
        let options = form.into_iter().fold(TableOptions::new(), TableOptions::read_as);
        let _ = read_with(&text, &options);
        let _ = tributary_formats::read_topology("m", text.into(), None, &options, |_| Err(String::new()));
    }
}

#[test]
fn a_place_named_like_a_unit_is_no_row_of_units() {
    for first in ["s,s,", "s,ms,", "-,-,"] {
        assert_eq!(read(&format!("from,to,rtt_ms\n{first}\ns,b,5\nb,s,6\n")).0, "b>s 6, s>b 5");
    }
    let error = read_with("from,to,rtt\n,,ms\na,b,5\n", &TableOptions::new()).unwrap_err();
    assert!(error.contains("holds units"), "{error}");
}

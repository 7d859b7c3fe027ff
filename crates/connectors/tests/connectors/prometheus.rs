//! The sink, scraped by a real Prometheus.

use serde_json::{Value, json};
use tributary_connectors::Prometheus;

use super::*;
use crate::servers::{free_port, prometheus};

const COLUMNS: &str = "place:varsized mean(°C):float64? open:boolean seen:timestamp state:varsized";

#[test]
fn the_latest_row_of_each_key_is_scraped_and_queries_share_the_port() {
    use ColumnRole::{Key, Value as Other};
    let (port, files, columns) = (free_port(), Files::new(None).unwrap(), schema(COLUMNS));
    let output = Output::Prometheus(Prometheus {
        listen: format!("127.0.0.1:{port}"),
        prefix: "board".into(),
    });
    let exported = |query: &str, text: &str| {
        let duty = SinkDuty { query: query.into(), ..sink(output.clone()) };
        let mut writer =
            Writer::prepare(&setup(&duty, &columns, &[Key, Other, Other, Other, Other], &files))
                .unwrap();
        let (rows, missing) = (batch(COLUMNS, text), ["roof".to_owned()]);
        let results =
            Results { positions: Positions::Ends(&[1000, 2500, 2500]), ..results(&rows, &missing) };
        assert_eq!(
            (writer.start(true, &|| true), writer.write(&results, &|| true)),
            (Ok(()), Ok(0))
        );
        writer
    };
    let odd = "a\"} 1\nforged{x=\"\\";
    let rows = format!(
        "in,1,true,0,old\nin,2.5,false,1500,new\n\"{}\",,true,0,x",
        odd.replace('"', "\"\"")
    );
    let writers = [exported("one", &rows), exported("two", "in,7,true,0,x")];
    let server = prometheus(port);
    let series = |query: &str| {
        let mut answer = server.ask("/api/v1/query", &[("query", query)]);
        answer["data"]["result"].take().as_array().cloned().unwrap_or_default()
    };
    server.wait_until(|| !series("board_open").is_empty());
    let values = |query| series(query).iter().map(|it| it["value"][1].clone()).collect::<Value>();
    assert_eq!(values("sort(board_mean__C)"), json!(["2.5", "7"]));
    for (metric, value) in
        [("open", "0"), ("seen", "1.5"), ("window_end_seconds", "2.5"), ("missing_sources", "1")]
    {
        assert_eq!(
            series(&format!("board_{metric}{{query='one',place='in'}}"))[0]["value"][1],
            value
        );
    }
    assert_eq!(series("board_state{query='one',place='in'}")[0]["metric"]["text"], "new");
    assert_eq!(series("board_open{place!='in'}")[0]["metric"]["place"], odd);
    assert!(writers[0].notices().take().is_empty());
    assert!(
        exported("three", "in,1,true,0,x\nout,1,true,0,x\nout,2,true,0,x").notices().take()[0]
            .contains("same labels")
    );
    drop(writers);
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
}

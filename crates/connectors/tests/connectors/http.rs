//! The source, with a client and with our own sink in front of it.

use serde_json::{Value, json};
use tributary_connectors::{Extraction, HttpInput, HttpOutput, Meta};

use super::*;
use crate::servers::free_port;

fn listening(
    port: u16,
    path: Option<&str>,
    token: Option<String>,
    columns: &str,
    files: &Files,
) -> Live {
    let settings = HttpInput {
        listen: format!("127.0.0.1:{port}"),
        path: path.map(String::from),
        format: None,
        token,
    };
    let mut duty = source(Input::Http(settings));
    duty.spec.columns =
        vec![("site".into(), Extraction { meta: Some(Meta::Level(1)), ..Extraction::default() })];
    Live::open(&duty, &schema(columns), files).unwrap()
}

fn post(port: u16, path: &str, header: (&str, &str), body: &str) -> (u16, Value) {
    let agent: ureq::Agent =
        ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let answer = agent
        .post(format!("http://127.0.0.1:{port}{path}"))
        .header(header.0, header.1)
        .send(body)
        .unwrap();
    (
        answer.status().as_u16(),
        serde_json::from_str(&answer.into_body().read_to_string().unwrap()).unwrap(),
    )
}

const PLAIN: (&str, &str) = ("content-type", "application/json");

#[test]
fn every_query_on_a_port_gets_the_rows_and_the_sender_hears_of_the_others() {
    let (port, files) = (free_port(), Files::new(None).unwrap());
    let mut all = [Some("/up"), None]
        .map(|path| listening(port, path, None, "ts:uint64 site:varsized?", &files));
    let answer =
        post(port, "/up/north?event=up", PLAIN, "[{\"ts\": 1, \"rh\": NaN},\n {\"ts\": \"x\"}]");
    assert_eq!((answer.0, &answer.1["rows"], &answer.1["malformed"]), (200, &json!(1), &json!(1)));
    let (status, answer) = post(port, "/up", PLAIN, "{\"ts\": ");
    assert!(
        status == 400 && answer["error"].as_str().unwrap().contains("ends too early"),
        "{answer}"
    );
    assert_eq!(post(port, "/upper", PLAIN, "{\n\"ts\": 2\n}").0, 200);
    assert_eq!(post(port, "/up", ("origin", "https://example.org"), "{\"ts\": 3}").0, 401);
    assert_eq!(rows(&hear(&mut all[0], 3)), ["1|north"]);
    assert_eq!(rows(&hear(&mut all[1], 4)), ["1|north", "2|∅"]);
    let [_kept, _] = all;
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let duty = source(Input::Http(HttpInput {
        listen: taken.local_addr().unwrap().to_string(),
        ..HttpInput::default()
    }));
    assert_refused(Live::open(&duty, &schema(AIR), &files), "cannot listen on");
}

#[test]
fn a_sink_posts_json_with_its_token_and_waits_for_the_server() {
    let (port, (_folder, files, _)) = (free_port(), with_secret("", "made-up"));
    let hook = |path: &str, token: Option<&str>| {
        let (address, access) = (
            format!("127.0.0.1:{port}"),
            Access { token: token.map(String::from), ..Access::default() },
        );
        let settings = HttpOutput {
            url: format!("http://{address}{path}"),
            address,
            measurement: None,
            access,
        };
        writer_of(&sink(Output::Http(settings)), &schema(AIR), &files).unwrap()
    };
    let put =
        |writer: &mut Writer, text| writer.write(&results(&batch(AIR, text), &[]), &patient());
    let mut writer = hook("/in", Some("pass"));
    let notices = writer.notices();
    let mut live = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| put(&mut writer, "1,\"a\"\"b\",1\n2,c,"));
        wait_until(|| notices.take().iter().any(|it| it.contains("results wait")));
        let live = listening(
            port,
            Some("/in"),
            Some("pass".into()),
            "ts:uint8 place:varsized level:float64?",
            &files,
        );
        assert_eq!(waiting.join().unwrap(), Ok(0));
        live
    });
    assert_eq!(rows(&hear(&mut live, 2)), ["1|a\"b|1.0", "2|c|∅"]);
    assert_eq!(put(&mut writer, "300,a,1\n301,a,1"), Ok(2));
    assert!(notices.take()[0].contains("400 Bad Request"));
    assert_refused(put(&mut hook("/in", None), "1,a,1"), "401");
    assert_refused(put(&mut hook("/out", Some("pass")), "1,a,1"), "404");
}

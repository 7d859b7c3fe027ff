//! Both directions, against a real Mosquitto and its own clients.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use tributary_protocol::Mqtt;

use super::*;
use crate::mosquitto::Mosquitto;

impl Mosquitto {
    fn topic(&self, topic: &str, format: Option<RowFormat>) -> Mqtt {
        Mqtt { address: format!("127.0.0.1:{}", self.port), topic: topic.into(), format }
    }

    fn subscriber(&self, topic: &str, columns: &str) -> Live {
        Live::open(&source(Input::Mqtt(self.topic(topic, None))), &schema(columns)).unwrap()
    }

    fn publisher(&self, topic: &str, format: Option<RowFormat>) -> Writer {
        let duty = sink(Output::Mqtt(self.topic(topic, format)));
        let mut writer = Writer::prepare(&duty, &schema(AIR), &Files::new(None).unwrap()).unwrap();
        writer.start(true).unwrap();
        writer
    }

    fn await_subscription(&self, live: &mut Live) {
        wait_until(|| {
            assert_eq!(live.next(Duration::ZERO), Heard::Quiet);
            self.has_subscriber("air/")
        });
    }
}

const OPEN: &str = "allow_anonymous true";

fn put(writer: &mut Writer, text: &str) {
    let since = Instant::now();
    writer.write(&batch(AIR, text), &[], &|| since.elapsed() < DEADLINE).unwrap();
}

#[test]
fn a_message_holds_one_row_or_more_in_either_format() {
    let broker = Mosquitto::new(OPEN);
    let mut live = broker.subscriber("air/+", AIR);
    broker.await_subscription(&mut live);
    for message in [
        "1,a,1\n2,\"b\nb\",2",
        "place,ts,level\nc,3,",
        "4,d,x",
        "{\"ts\":5,\"place\":\"e\"}\n{\"ts\":6,\"place\":\"f\"}",
        "{\n  \"ts\": 7,\n  \"place\": \"g\"\n}",
        "[{\"ts\":8,\"place\":\"h\"}, {\"ts\":9,\"place\":\"i\"}]",
    ] {
        let status = broker.client("mosquitto_pub", "air/x").args(["-m", message]).status();
        assert!(status.expect("this test needs mosquitto-clients").success());
    }
    let pieces = hear(&mut live, 9);
    assert_eq!(
        rows(&pieces),
        ["1|a|1.0", "2|b\nb|2.0", "3|c|∅", "5|e|∅", "6|f|∅", "7|g|∅", "8|h|∅", "9|i|∅"]
    );
    let complaints: Vec<_> = pieces.iter().flat_map(|it| &it.complaints).collect();
    assert_eq!(
        complaints,
        ["a message on \"air/x\", line 1: column \"level\": \"x\" is not a finite FLOAT64"]
    );
}

#[test]
fn a_sink_publishes_a_message_for_each_row() {
    let broker = Mosquitto::new(OPEN);
    let mut client = broker.client("mosquitto_sub", "air/x");
    let mut client = client.args(["-C", "3", "-W", "60"]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| broker.has_subscriber("air/x"));
    put(&mut broker.publisher("air/x", None), "1,a,1\n2,b,");
    put(&mut broker.publisher("air/x", Some(RowFormat::Csv)), "3,c,3");
    let lines = BufReader::new(client.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(
        lines.collect::<Vec<_>>(),
        [r#"{"ts":1,"place":"a","level":1.0}"#, r#"{"ts":2,"place":"b","level":null}"#, "3,c,3.0"]
    );
    assert!(client.wait().unwrap().success());
}

#[test]
fn both_directions_outlast_a_restart_of_the_broker() {
    let mut broker = Mosquitto::new(OPEN);
    let (mut live, mut writer) = (broker.subscriber("air/#", AIR), broker.publisher("air/x", None));
    broker.await_subscription(&mut live);
    put(&mut writer, &(0..500).map(|row| format!("{row},a,\n")).collect::<String>());
    assert!(rows(&hear(&mut live, 500)).into_iter().eq((0..500).map(|row| format!("{row}|a|∅"))));

    broker.stop();
    hear_notice(&mut live, "rows may be missed");
    let notices = writer.notices();
    let until_told = || !notices.take().iter().any(|it| it.contains("results wait"));
    assert_refused(writer.write(&batch(AIR, "1,lost,"), &[], &until_told), "stopped");
    assert_eq!(live.next(Duration::from_millis(600)), Heard::Quiet);

    broker.start();
    broker.await_subscription(&mut live);
    put(&mut writer, "2,b,2");
    assert_eq!(rows(&hear(&mut live, 1)), ["2|b|2.0"]);
    assert!(writer.notices().take().is_empty());
}

#[test]
fn a_source_that_is_not_read_stops_reading_and_says_so() {
    let broker = Mosquitto::new(OPEN);
    let mut live = broker.subscriber("air/x", AIR);
    broker.await_subscription(&mut live);
    let (folder, _) = folder_with("x".repeat(1_100_000));
    let (mut writer, long) = (broker.client("mosquitto_pub", "air/x"), folder.path().join("in"));
    assert!(writer.arg("-f").arg(long).args(["--repeat", "24"]).status().unwrap().success());
    let (mut records, mut notices) = (0, Vec::new());
    while records < 24 {
        match live.next(DEADLINE) {
            Heard::Rows(piece) => records += piece.malformed,
            Heard::Notice(text) => notices.push(text),
            other => panic!("{other:?}"),
        }
    }
    assert!(notices.len() == 1 && notices[0].contains("may drop some"), "{notices:?}");
}

/// The test runs itself in a process of its own, to give it an environment.
#[test]
fn the_login_comes_from_the_environment() {
    const BROKER: &str = "TRIBUTARY_TEST_BROKER";
    if let Ok(address) = std::env::var(BROKER) {
        let duty = sink(Output::Mqtt(Mqtt { address, topic: "air/x".into(), format: None }));
        let files = Files::new(None).unwrap();
        return put(&mut Writer::prepare(&duty, &schema(AIR), &files).unwrap(), "1,a,1");
    }
    let passwords = tempfile::NamedTempFile::new().unwrap();
    let mut add = Command::new("mosquitto_passwd");
    assert!(
        add.arg("-b").arg(passwords.path()).args(["ada", "made-up"]).status().unwrap().success()
    );
    // Started by root, it would otherwise become a user who cannot read the passwords.
    let broker =
        Mosquitto::new(&format!("user root\npassword_file {}", passwords.path().display()));
    hear_notice(&mut broker.subscriber("air/x", AIR), "TRIBUTARY_MQTT_USER");
    let output = Command::new(std::env::current_exe().unwrap())
        .arg("the_login_comes_from")
        .env(BROKER, broker.topic("", None).address)
        .envs([("TRIBUTARY_MQTT_USER", "ada"), ("TRIBUTARY_MQTT_PASSWORD", "made-up")])
        .output()
        .unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("ok. 1 passed"));
}

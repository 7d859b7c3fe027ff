//! Both directions, against a real Mosquitto and its own clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use tributary_connectors::{Extraction, Meta, Mqtt, MqttVersion, Sample};

use super::*;
use crate::mosquitto::Mosquitto;
use crate::servers::Certificates;

impl Mosquitto {
    fn topic(&self, topic: &str, format: Option<RowFormat>) -> Mqtt {
        Mqtt {
            address: format!("127.0.0.1:{}", self.port),
            topic: topic.into(),
            format,
            ..Mqtt::default()
        }
    }

    fn subscriber(&self, topic: &str, columns: &str) -> Live {
        Live::open(
            &source(Input::Mqtt(self.topic(topic, None))),
            &schema(columns),
            &Files::new(None).unwrap(),
        )
        .unwrap()
    }

    fn publisher(&self, topic: &str, format: Option<RowFormat>) -> Writer {
        let duty = sink(Output::Mqtt(self.topic(topic, format)));
        let mut writer = writer_of(&duty, &schema(AIR), &Files::new(None).unwrap()).unwrap();
        writer.start(true, &|| true).unwrap();
        writer
    }

    fn await_subscription(&self, live: &mut Live) {
        wait_until(|| {
            assert_eq!(live.next(Duration::ZERO).unwrap(), SourceEvent::Quiet);
            self.has_subscriber("air/")
        });
    }
}

const OPEN: &str = "allow_anonymous true";

fn put(writer: &mut Writer, text: &str) {
    let since = Instant::now();
    writer.write(&results(&batch(AIR, text), &[]), &|| since.elapsed() < DEADLINE).unwrap();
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
    hear_notice(&mut live, "trying again");
    let notices = writer.notices();
    let until_told = || !notices.take().iter().any(|it| it.contains("results wait"));
    assert_refused(writer.write(&results(&batch(AIR, "1,lost,"), &[]), &until_told), "stopped");
    assert_eq!(live.next(Duration::from_millis(600)).unwrap(), SourceEvent::Quiet);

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
        match live.next(DEADLINE).unwrap() {
            SourceEvent::Rows(piece) => records += piece.malformed,
            SourceEvent::Notice(text) => notices.push(text),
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
        let duty = sink(Output::Mqtt(Mqtt { address, topic: "air/x".into(), ..Mqtt::default() }));
        let files = Files::new(None).unwrap();
        return put(&mut writer_of(&duty, &schema(AIR), &files).unwrap(), "1,a,1");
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

#[test]
fn each_connection_has_its_own_login_and_certificates_under_either_version() {
    let certificates = Certificates::new();
    let broker = Mosquitto::secured(
        &certificates,
        "user ada\ntopic readwrite air/#",
        "require_certificate true",
    );
    for version in [None, Some(MqttVersion::V3)] {
        let (_folder, files, login) = with_secret("ada", "ada's word");
        let identity = Some(["client.pem", "client.key"].map(|it| certificates.path(it)));
        let access = Access { ca: Some(certificates.path("ca.pem")), identity, ..login };
        let topic = format!("air/{}", version.is_some());
        let settings = Mqtt { is_tls: true, version, access, ..broker.topic(&topic, None) };
        let mut duty = source(Input::Mqtt(settings.clone()));
        let meta = |meta| Extraction { meta: Some(meta), ..Extraction::default() };
        duty.spec.columns =
            vec![("old".into(), meta(Meta::Level(1))), ("topic".into(), meta(Meta::Topic))];
        let mut live =
            Live::open(&duty, &schema("old:boolean ts:uint64 topic:varsized"), &files).unwrap();
        wait_until(|| {
            live.next(Duration::ZERO) == Ok(SourceEvent::Quiet) && broker.has_subscriber(&topic)
        });
        put(
            &mut writer_of(&sink(Output::Mqtt(settings.clone())), &schema(AIR), &files).unwrap(),
            "1,a,1",
        );
        assert_eq!(rows(&hear(&mut live, 1)), [format!("{}|1|{topic}", version.is_some())]);

        let refused = |settings, files: &Files, words| {
            hear_notice(
                &mut Live::open(&source(Input::Mqtt(settings)), &schema(AIR), files).unwrap(),
                words,
            );
        };
        refused(settings.clone(), &with_secret("ada", "another").1, "refuses the login");
        refused(
            Mqtt { access: Access { ca: None, ..settings.access.clone() }, ..settings.clone() },
            &files,
            "ca: FILE",
        );
        let without_secrets = Files::new(None).unwrap();
        assert_refused(
            check_source(&source(Input::Mqtt(settings)), &schema(AIR), &without_secrets),
            "TRIBUTARY_SECRET_PASS",
        );
    }
}

#[test]
fn a_row_that_the_broker_refuses_is_counted_and_blocks_nothing() {
    let (long, certificates) = ("x".repeat(500), Certificates::new());
    let rows = batch(AIR, &format!("1,a,1\n2,{long},2\n3,c,3"));
    for (limit, topic, refused, words) in [
        ("", "water/x", 3, "may not publish"),
        ("max_packet_size 400", "air/x", 1, "too large"),
        ("message_size_limit 400", "air/x", 1, "too large"),
    ] {
        let broker = Mosquitto::secured(&certificates, "user ada\ntopic readwrite air/#", limit);
        let (_folder, files, login) = with_secret("ada", "ada's word");
        let access = Access { ca: Some(certificates.path("ca.pem")), ..login };
        let duty = sink(Output::Mqtt(Mqtt { is_tls: true, access, ..broker.topic(topic, None) }));
        let mut writer = writer_of(&duty, &schema(AIR), &files).unwrap();
        assert_eq!(writer.write(&results(&rows, &[]), &patient()), Ok(refused), "{limit}");
        let notices = writer.notices().take();
        assert!(notices.len() == refused as usize && notices[0].contains(words), "{notices:?}");
    }
}

/// Mosquitto cannot be told to refuse version 5, so a gate in front of it does, as 3.1.1 prescribes.
#[test]
fn a_broker_without_version_5_is_still_reached() {
    let (broker, gate) = (Mosquitto::new(OPEN), TcpListener::bind("127.0.0.1:0").unwrap());
    let (port, address) = (broker.port, gate.local_addr().unwrap().to_string());
    std::thread::spawn(move || {
        for mut client in gate.incoming().take(4).flatten() {
            let mut connect = [0; 256];
            let length = client.read(&mut connect).unwrap();
            if connect[..length].windows(5).any(|it| it == b"MQTT\x05") {
                client.write_all(&[0x20, 2, 0, 1]).unwrap();
                continue;
            }
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            server.write_all(&connect[..length]).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    let (settings, files) =
        (Mqtt { address, ..broker.topic("air/x", None) }, Files::new(None).unwrap());
    let mut live =
        Live::open(&source(Input::Mqtt(settings.clone())), &schema(AIR), &files).unwrap();
    broker.await_subscription(&mut live);
    let mut writer = writer_of(&sink(Output::Mqtt(settings)), &schema(AIR), &files).unwrap();
    put(&mut writer, "1,a,1");
    assert_eq!(rows(&hear(&mut live, 1)), ["1|a|1.0"]);
    assert!(matches!(&writer.notices().take()[..], [only] if only.contains("only MQTT 3.1.1")));
}

#[test]
fn a_topic_is_sampled_with_its_wildcards() {
    let broker = Mosquitto::new(OPEN);
    assert!(
        broker
            .client("mosquitto_pub", "air/roof")
            .args(["-r", "-m", "{\"c\": 1.5}"])
            .status()
            .unwrap()
            .success()
    );
    let tell = |notice: &str| panic!("{notice}");
    let sample = Sample::of_topic(
        &broker.topic("air/+", None),
        &Files::new(None).unwrap(),
        (1, DEADLINE),
        &tell,
    );
    let wanted = [
        "{name: c, type: FLOAT64, nullable: true}",
        "{name: topic_1, type: VARSIZED, meta: \"topic[1]\"}",
    ];
    assert_eq!(crate::infer::lines(&sample.unwrap()), wanted);
}

#[test]
fn a_row_at_which_a_broker_of_version_3_hangs_up_is_refused() {
    let broker = Mosquitto::new(&format!("{OPEN}\nmax_packet_size 400"));
    let settings = Mqtt { version: Some(MqttVersion::V3), ..broker.topic("air/x", None) };
    let files = Files::new(None).unwrap();
    let mut writer = writer_of(&sink(Output::Mqtt(settings)), &schema(AIR), &files).unwrap();
    let rows = batch(AIR, &format!("1,a,1\n2,{},2\n3,c,3", "x".repeat(500)));
    assert_eq!(writer.write(&results(&rows, &[]), &patient()), Ok(1));
    assert!(writer.notices().take().last().unwrap().contains("too large"));
}

//! NebulaStream's types of source and sink, as far as Tributary has them.
//!
//! Nothing here is an error, because placing needs none of it. What a run does differently comes
//! back as a reason.

use std::cell::RefCell;

use tributary_connectors::{
    FileInput, FileOutput, Generate, Input, Mqtt, Output, Pattern, RowFormat, SourceSpec, Tcp,
    address, broker, check_topic, format_named, format_of_path,
};
use tributary_model::query::Column;
use tributary_model::wording::{listed, quoted};
use tributary_text::{Value, parse_flag};

use crate::scenario::connections::delimiter_named;

const UNTYPED_FILE: &str = "it has a file_path, but no type: File";

/// The keys `type`, `config` or `source_config`, and `parser_config`.
pub(super) struct Settings<'a> {
    kind: Option<Value<'a>>,
    config: Option<Value<'a>>,
    parser: Option<Value<'a>>,
    /// Where the values start that were looked at. A run warns of the others.
    used: RefCell<Vec<usize>>,
    reasons: RefCell<Vec<String>>,
}

impl<'a> Settings<'a> {
    pub(super) fn new([kind, config, parser]: [Option<Value<'a>>; 3]) -> Self {
        Self { kind, config, parser, used: RefCell::default(), reasons: RefCell::default() }
    }

    /// What a source reads, and how that differs from what the file says.
    pub(super) fn input(self, schema: &[Column], rate: f64) -> (SourceSpec, Vec<String>) {
        let format = self.format(self.in_parser("type").or(self.get("input_format")));
        let file =
            |path: &str| Input::File(FileInput { path: path.into(), format, is_paced: false });
        let tcp = |address| Input::Tcp(Tcp { address, format, reconnect: false });
        let input = match &*self.kind().to_lowercase() {
            "" if self.get("file_path").is_some() => Err(UNTYPED_FILE.into()),
            "" | "generator" => Ok(self.generator(schema, rate)),
            "file" => self.needs("file_path").map(file),
            "tcp" => self.server().map(tcp),
            "mqtt" => self.mqtt(format, true).map(Input::Mqtt),
            _ => Err(self.unknown("File, TCP, MQTT or Generator")),
        };
        let plain = SourceSpec::default();
        let input = match input {
            Ok(input) => input,
            Err(reason) => return (plain, vec![format!("{reason}, so its rows are generated")]),
        };
        let delimiter = self.delimiter().filter(|_| !matches!(input, Input::Generate(_)));
        (SourceSpec { input, delimiter, ..plain }, self.into_reasons())
    }

    /// What a sink writes to, and how that differs from what the file says.
    pub(super) fn output(self) -> (Output, Vec<String>) {
        let named = [self.get("output_format"), self.get("input_format"), self.in_parser("type")];
        let format = self.format(named.into_iter().flatten().next());
        let output = match &*self.kind().to_lowercase() {
            "" if self.get("file_path").is_some() => Err(UNTYPED_FILE.into()),
            "" | "print" => {
                let is_json = format == Some(RowFormat::JsonLines);
                self.differs(is_json, "it prints CSV; for JSON, give it a file");
                Ok(Output::Print)
            }
            "file" => self.needs("file_path").map(|path| {
                let format = format.unwrap_or_else(|| format_of_path(path));
                let append = self.get("append").map_or(Some(false), parse_flag);
                let reason = "its append is neither true nor false, so it appends";
                self.differs(append.is_none(), reason);
                let append = append.unwrap_or(true);
                Output::File(FileOutput { path: path.into(), format, append })
            }),
            "mqtt" => self.mqtt(format, false).map(Output::Mqtt),
            _ => Err(self.unknown("File, MQTT or Print")),
        };
        self.differs(self.delimiter().is_some(), "its cells are separated by commas");
        match output {
            Ok(output) => (output, self.into_reasons()),
            Err(reason) => (Output::Print, vec![format!("{reason}, so it prints")]),
        }
    }

    fn differs(&self, does: bool, reason: impl Into<String>) {
        self.reasons.borrow_mut().extend(does.then(|| reason.into()));
    }

    fn into_reasons(self) -> Vec<String> {
        let mut unused = Vec::new();
        for map in [self.config, self.parser].into_iter().flatten() {
            // What is no map has no keys to warn of.
            _ = map.for_each_entry("", |key, value, _| {
                unused.extend((!self.used.borrow().contains(&value.offset())).then(|| key.key()));
                Ok(())
            });
        }
        let remedy = "docs/connectors.md lists the settings that have one";
        let reason = format!("{} has no effect here; {remedy}", listed(unused.iter().copied()));
        self.differs(!unused.is_empty(), reason);
        self.reasons.into_inner()
    }

    /// Older files have the type among the settings.
    fn kind(&self) -> &'a str {
        let inside = self.get("type");
        self.kind.map(Value::key).or(inside).unwrap_or_default()
    }

    fn unknown(&self, known: &str) -> String {
        format!("Tributary has no type {}, only {known}", quoted(self.kind()))
    }

    fn look_up(&self, map: Option<Value<'a>>, key: &str) -> Option<&'a str> {
        let value = map?.get(key)?;
        self.used.borrow_mut().push(value.offset());
        value.text("").ok()
    }

    fn get(&self, key: &str) -> Option<&'a str> {
        self.look_up(self.config, key)
    }

    fn in_parser(&self, key: &str) -> Option<&'a str> {
        self.look_up(self.parser, key)
    }

    fn needs(&self, key: &str) -> Result<&'a str, String> {
        self.get(key).ok_or_else(|| format!("it has no {key}"))
    }

    fn format(&self, name: Option<&str>) -> Option<RowFormat> {
        let format = format_named(name?);
        self.differs(format.is_none(), format!("its format is CSV or JSON, not {}", quoted(name?)));
        format
    }

    /// The delimiter between cells, unless it is the comma, which the reader finds by itself.
    fn delimiter(&self) -> Option<u8> {
        let is_line_end = |it: &str| ["\n", "\r\n", "\\n", "\\r\\n"].contains(&it);
        let of_rows = self.in_parser("tuple_delimiter").filter(|it| !is_line_end(it));
        let reason = "its tuple_delimiter has no effect; put each row on a line";
        self.differs(of_rows.is_some(), reason);
        let delimiter = delimiter_named(self.in_parser("field_delimiter")?);
        let warn =
            |it: &String| self.differs(true, format!("its field_delimiter has no effect: {it}"));
        delimiter.inspect_err(warn).ok().filter(|&it| it != b',')
    }

    fn server(&self) -> Result<String, String> {
        address(&format!("{}:{}", self.needs("socket_host")?, self.needs("socket_port")?), None)
    }

    fn mqtt(&self, format: Option<RowFormat>, is_read: bool) -> Result<Mqtt, String> {
        let (server, topic) = (self.needs("server_uri")?, self.needs("topic")?);
        check_topic(topic, is_read)?;
        Ok(Mqtt { topic: topic.into(), format, ..broker(server)? })
    }

    /// Each line of `generator_schema` is a column, as in `SEQUENCE UINT64 START END STEP`.
    fn generator(&self, schema: &[Column], rate: f64) -> Input {
        let kind = self.get("generator_rate_type").unwrap_or("FIXED");
        let is_steady = kind.eq_ignore_ascii_case("FIXED");
        self.get("generator_rate_config");
        self.differs(!is_steady, format!("its rate is steady, not {}", quoted(kind)));
        let seed = self.get("seed").and_then(|it| it.parse().ok()).unwrap_or(0);
        let (mut columns, mut lengths, mut is_exact) = (Vec::new(), Vec::new(), true);
        let lines = self.get("generator_schema").unwrap_or_default().split(['\n', ',']);
        for (line, column) in lines.filter(|it| !it.trim().is_empty()).zip(schema) {
            let mut words = line.split_whitespace();
            let kind = words.next().unwrap_or_default().to_uppercase();
            let numbers = words.skip(1).filter_map(|it| it.parse().ok());
            let numbers: Vec<f64> = numbers.filter(|it: &f64| it.abs() < 1e20).collect();
            let pattern = match (&*kind, &*numbers) {
                ("SEQUENCE", &[start, end, step]) if step > 0.0 => {
                    lengths.push(((end - start) / step).ceil() as u64);
                    (start == 0.0 && step == 1.0).then_some(Pattern::Sequence)
                }
                ("NORMAL_DISTRIBUTION", &[mean, deviation]) if column.data_type.is_float() => {
                    // The even distribution of that mean and deviation.
                    let reach = deviation.abs() * 3_f64.sqrt();
                    Some(Pattern::Between(mean - reach, mean + reach))
                }
                _ => None,
            };
            is_exact &= pattern == Some(Pattern::Sequence);
            columns.extend(pattern.map(|it| (column.name.clone(), it)));
        }
        let stop = self.get("stop_generator_when_sequence_finishes").unwrap_or_default();
        let by_sequence = match &*stop.to_uppercase() {
            "ONE" => lengths.into_iter().min(),
            "ALL" => lengths.into_iter().max(),
            _ => None,
        };
        let runtime_ms = self.get("max_runtime_ms").and_then(|it| it.parse::<u64>().ok());
        let by_time = runtime_ms.map(|ms| (ms as f64 * rate / 1000.0) as u64);
        let rows = by_sequence.into_iter().chain(by_time).min();
        self.differs(!is_exact, "its values only resemble those of its generator_schema");
        Input::Generate(Generate { rows, seed, columns, ..Generate::default() })
    }
}

//! NebulaStream's types of source and sink, as far as Tributary has them.
//!
//! Nothing here is an error, because placing needs none of it. What a run does differently comes
//! back as a reason.

use tributary_model::query::Column;
use tributary_protocol::{
    FileInput, FileOutput, Generate, Input, Mqtt, Output, Pattern, RowFormat, Tcp,
};

use crate::document::Value;
use crate::error::quoted;
use crate::scenario::connections::{address, broker, check_topic, format_named, format_of_path};

/// The keys `type`, `config` or `source_config`, and `parser_config`.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub(super) kind: Option<Value<'a>>,
    pub(super) config: Option<Value<'a>>,
    pub(super) parser: Option<Value<'a>>,
}

impl<'a> Settings<'a> {
    /// What a source reads, and how that differs from what the file says.
    pub(super) fn input(self, schema: &[Column], rate: f64) -> (Input, Option<String>) {
        let format = self.parser.and_then(|it| format_named(it.get("type")?.key()));
        let input = match &*self.kind().to_lowercase() {
            "" | "generator" => return self.generator(schema, rate),
            "file" => self
                .needs("file_path")
                .map(|path| Input::File(FileInput { path: path.into(), format, is_paced: false })),
            "tcp" => {
                self.server().map(|address| Input::Tcp(Tcp { address, format, reconnect: false }))
            }
            "mqtt" => self.mqtt(format, true).map(Input::Mqtt),
            _ => Err(self.unknown()),
        };
        match input {
            Ok(input) => (input, None),
            Err(reason) => (Input::default(), Some(format!("{reason}, so its rows are generated"))),
        }
    }

    /// What a sink writes to, and how that differs from what the file says.
    pub(super) fn output(self) -> (Output, Option<String>) {
        let format = self.get("output_format").or(self.get("input_format")).and_then(format_named);
        let output = match &*self.kind().to_lowercase() {
            "" | "print" => Ok(Output::Print),
            "file" => self.needs("file_path").map(|path| {
                let format = format.unwrap_or_else(|| format_of_path(path));
                Output::File(FileOutput { path: path.into(), format })
            }),
            "mqtt" => self.mqtt(format, false).map(Output::Mqtt),
            _ => Err(self.unknown()),
        };
        match output {
            Ok(output) => (output, None),
            Err(reason) => (Output::Print, Some(format!("{reason}, so it prints"))),
        }
    }

    fn kind(self) -> &'a str {
        self.kind.map_or("", Value::key)
    }

    fn unknown(self) -> String {
        format!("Tributary has no type {}", quoted(self.kind()))
    }

    fn get(self, key: &str) -> Option<&'a str> {
        self.config?.get(key)?.text("").ok()
    }

    fn needs(self, key: &str) -> Result<&'a str, String> {
        self.get(key).ok_or_else(|| format!("it has no {key}"))
    }

    fn server(self) -> Result<String, String> {
        address(&format!("{}:{}", self.needs("socket_host")?, self.needs("socket_port")?), None)
    }

    fn mqtt(self, format: Option<RowFormat>, is_read: bool) -> Result<Mqtt, String> {
        let (server, topic) = (self.needs("server_uri")?, self.needs("topic")?);
        check_topic(topic, is_read)?;
        Ok(Mqtt { address: broker(server)?.0, topic: topic.into(), format })
    }

    /// Each line of `generator_schema` is a column, as in `SEQUENCE UINT64 START END STEP`.
    fn generator(self, schema: &[Column], rate: f64) -> (Input, Option<String>) {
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
        let reason = "its values only resemble those of its generator_schema";
        let generate = Generate { rows, seed, columns, ..Generate::default() };
        (Input::Generate(generate), (!is_exact).then(|| reason.into()))
    }
}

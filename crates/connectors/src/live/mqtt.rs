//! Rows from a topic's messages.

use std::time::Duration;

use rumqttc::Publish;
use serde_json::Value;
use tributary_model::query::Column;
use tributary_model::text::quoted;
use tributary_protocol::{Mqtt, RowFormat};

use super::Heard;
use crate::broker::{Broker, Event};
use crate::rows::{Decoder, Lines};
use crate::{Error, PIECE_ROWS};

pub(super) struct Subscriber {
    settings: Mqtt,
    broker: Broker,
    /// What is left of the current message.
    lines: Lines,
    decoder: Decoder,
    /// It follows the rows that came before it.
    notice: Option<String>,
    subscriptions: u64,
    /// Whether an outage was told, and has not ended.
    is_out: bool,
}

impl Subscriber {
    pub(super) fn new(settings: &Mqtt, schema: &[Column]) -> Result<Self, Error> {
        if !rumqttc::valid_filter(&settings.topic) {
            return Err(Error(format!("{} is no topic to read", quoted(&settings.topic))));
        }
        let mut subscriber = Self {
            settings: settings.clone(),
            broker: Broker::new(&settings.address)?,
            lines: Lines::default(),
            decoder: Decoder::new(String::new(), settings.format, schema)?,
            notice: None,
            subscriptions: 0,
            is_out: false,
        };
        subscriber.connect();
        Ok(subscriber)
    }

    fn connect(&mut self) {
        if self.broker.connect() {
            self.broker.subscribe(&self.settings.topic);
        }
    }

    /// Takes one step, so it may be quiet before `wait` is over.
    pub(super) fn listen(&mut self, mut wait: Duration) -> Heard {
        self.connect();
        let mut events = 0;
        while self.notice.is_none() && events < PIECE_ROWS && !self.decoder.is_full(PIECE_ROWS) {
            if let Some(record) = self.lines.next(self.decoder.has_quotes()) {
                self.decoder.take(record);
            } else if let Some(event) = self.broker.event(wait) {
                self.handle(event);
                events += 1;
            } else {
                break;
            }
            wait = Duration::ZERO;
        }
        let notice = || self.notice.take().map_or(Heard::Quiet, Heard::Notice);
        self.decoder.piece().map_or_else(notice, Heard::Rows)
    }

    fn handle(&mut self, event: Event) {
        let address = &self.settings.address;
        match event {
            Event::Subscribed => {
                (self.subscriptions, self.is_out) = (self.subscriptions + 1, false)
            }
            // The broker repeats its retained messages to every new subscription.
            Event::Message(message) if message.retain && self.subscriptions > 1 => {}
            Event::Message(message) => self.open(&message),
            Event::Stalled => {
                let cause = "rows come faster than the query takes them";
                self.notice = Some(format!("mqtt {address}: {cause}, so the broker may drop some"));
            }
            Event::Down(cause) if !self.is_out => {
                let then = "trying again until it answers; rows may be missed meanwhile";
                (self.notice, self.is_out) =
                    (Some(format!("mqtt {address}: {cause}; {then}")), true);
            }
            Event::Down(_) | Event::Acknowledged => {}
        }
    }

    fn open(&mut self, message: &Publish) {
        let may_be_json = self.settings.format != Some(RowFormat::Csv);
        let lines = may_be_json.then(|| json_lines(&message.payload)).flatten();
        self.lines = Lines::of(lines.unwrap_or_else(|| message.payload.to_vec()));
        self.decoder.place = format!("a message on {}", quoted(&message.topic));
        self.decoder.start_over();
    }
}

/// A list of objects, or one object over several lines, with each object on a line.
fn json_lines(message: &[u8]) -> Option<Vec<u8>> {
    let message = message.trim_ascii();
    if !(message.starts_with(b"[") || message.starts_with(b"{") && message.contains(&b'\n')) {
        return None;
    }
    let rows = match serde_json::from_slice(message).ok()? {
        Value::Array(rows) => rows,
        row => vec![row],
    };
    let lines = rows.iter().flat_map(|row| format!("{row}\n").into_bytes());
    rows.iter().all(Value::is_object).then(|| lines.collect())
}

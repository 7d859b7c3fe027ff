//! Rows from a topic's messages.

use std::time::Duration;

use tributary_model::wording::quoted;

use super::Mqtt;
use super::client::{Broker, Event, Message};
use crate::common::PIECE_ROWS;
use crate::kinds::{OpenSource, Setup, Source, SourceEvent};
use crate::rows::{Arrival, Decoder, Lines};
use crate::{Error, Files};

/// A topic's messages, over as many connections as it takes.
pub(crate) struct Subscription {
    settings: Mqtt,
    broker: Broker,
    subscriptions: u64,
    /// Whether the user was told of an outage that has not ended.
    is_out: bool,
}

pub(crate) enum News {
    Message(Message),
    Notice(String),
    /// A packet that changes nothing for the reader.
    Other,
}

impl Subscription {
    pub(crate) fn new(settings: &Mqtt, files: &Files, folder: Option<&str>) -> Result<Self, Error> {
        if !rumqttc::valid_filter(&settings.topic) {
            return Err(Error(format!("{} is no topic to read", quoted(&settings.topic))));
        }
        let broker = Broker::new(settings, files, folder)?;
        Ok(Self { settings: settings.clone(), broker, subscriptions: 0, is_out: false })
    }

    fn connect(&mut self) {
        if self.broker.connect() {
            self.broker.subscribe(&self.settings.topic);
        }
    }

    pub(crate) fn next(&mut self, wait: Duration) -> Option<News> {
        self.connect();
        let notice = |text: String| News::Notice(format!("mqtt {}: {text}", self.settings.address));
        Some(match self.broker.event(wait)? {
            Event::Subscribed => {
                (self.subscriptions, self.is_out) = (self.subscriptions + 1, false);
                News::Other
            }
            // The broker repeats its retained messages to every new subscription.
            Event::Message(message) if message.is_retained && self.subscriptions > 1 => News::Other,
            Event::Message(message) => News::Message(message),
            Event::Stalled => notice(
                "rows come faster than the query takes them, so the broker may drop some".into(),
            ),
            Event::Down(ending) => match ending.cause().filter(|_| !self.is_out) {
                Some(cause) => {
                    self.is_out = true;
                    notice(format!(
                        "{cause}; trying again until it answers; rows may be missed meanwhile"
                    ))
                }
                None => News::Other,
            },
            Event::Connected(_) | Event::Acknowledged | Event::Refused(_) => News::Other,
        })
    }
}

struct Subscriber {
    subscription: Subscription,
    /// What is left of the current message.
    lines: Lines,
    decoder: Decoder,
    /// It follows the rows that came before it.
    notice: Option<String>,
}

impl OpenSource for Mqtt {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
        Ok(Box::new(Subscriber {
            subscription: Subscription::new(self, setup.files, setup.duty.folder.as_deref())?,
            lines: Lines::default(),
            decoder: setup.decoder(self.format)?,
            notice: None,
        }))
    }
}

impl Source for Subscriber {
    fn start(&mut self) -> Result<(), Error> {
        self.subscription.connect();
        Ok(())
    }

    fn next(&mut self, mut wait: Duration) -> Result<SourceEvent, Error> {
        self.notice = self.notice.take().or_else(|| self.decoder.notice(false));
        let mut events = 0;
        while self.notice.is_none() && events < PIECE_ROWS && !self.decoder.is_full(PIECE_ROWS) {
            if let Some(record) = self.lines.next(self.decoder.has_quotes()) {
                self.decoder.take(record);
                continue;
            }
            let has_rows = self.decoder.records() > 0;
            match self.subscription.next(if has_rows { Duration::ZERO } else { wait }) {
                Some(News::Message(Message { topic, payload, received_ms, .. })) => {
                    self.decoder.place = format!("a message on {}", quoted(&topic));
                    self.decoder.set_origin(&topic, Arrival::At(received_ms));
                    self.lines = self.decoder.open_message(payload);
                }
                Some(News::Notice(notice)) => self.notice = Some(notice),
                Some(News::Other) => {}
                None => break,
            }
            (events, wait) = (events + 1, Duration::ZERO);
        }
        let notice = || self.notice.take().map_or(SourceEvent::Quiet, SourceEvent::Notice);
        Ok(self.decoder.piece().map_or_else(notice, SourceEvent::Rows))
    }
}

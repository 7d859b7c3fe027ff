//! Rows from a topic's messages.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use tributary_model::wording::quoted;

use super::Mqtt;
use super::client::{Broker, Event, Message};
use crate::common::{NOT_YET, PIECE_ROWS};
use crate::kinds::{OpenSource, Session, Setup, Source, SourceEvent};
use crate::rows::{Arrival, Decoder};
use crate::{Error, Files, fnv};

/// A topic's messages, over as many connections as it takes.
pub(crate) struct Subscription {
    settings: Mqtt,
    broker: Broker,
    /// How many subscriptions the broker has had from it, also in a session that it has resumed.
    subscriptions: u64,
    is_resumed: bool,
    /// Why it is not subscribed, while it is not.
    problem: Option<String>,
    /// Whether the user was told of an outage that has not ended.
    is_out: bool,
    has_gap: bool,
}

pub(crate) enum News {
    Message(Message),
    Notice(String),
    /// The connection has ended, and the user knows.
    Down,
    /// A packet that changes nothing for the reader.
    Other,
}

impl Subscription {
    pub(crate) fn new(settings: &Mqtt, files: &Files, folder: Option<&str>) -> Result<Self, Error> {
        if !rumqttc::valid_filter(&settings.topic) {
            return Err(Error(format!("{} is no topic to read", quoted(&settings.topic))));
        }
        let broker = Broker::new(settings, files, folder)?;
        let (subscriptions, is_resumed, is_out, has_gap) = Default::default();
        let (settings, problem) = (settings.clone(), Some(NOT_YET.to_owned()));
        Ok(Self { settings, broker, subscriptions, is_resumed, problem, is_out, has_gap })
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
            Event::Connected { is_resumed, .. } => {
                self.is_resumed = is_resumed;
                self.subscriptions += u64::from(is_resumed);
                News::Other
            }
            Event::Subscribed => {
                (self.subscriptions, self.problem, self.is_out) =
                    (self.subscriptions + 1, None, false);
                self.has_gap |= !self.is_resumed;
                News::Other
            }
            // The broker repeats its retained messages to every new subscription.
            Event::Message(message)
                if message.is_retained
                    && (self.subscriptions > 1 || !self.settings.reads_retained) =>
            {
                News::Other
            }
            Event::Message(message) => News::Message(message),
            Event::Stalled => notice(
                "rows come faster than the query takes them, so the broker may drop some".into(),
            ),
            Event::Down(ending) => {
                let Some(cause) = ending.cause() else { return Some(News::Down) };
                self.problem = Some(cause.clone());
                match std::mem::replace(&mut self.is_out, true) {
                    true => News::Down,
                    false => notice(format!("{cause}; trying again until it answers")),
                }
            }
            Event::Acknowledged | Event::Refused(_) => News::Other,
        })
    }
}

/// The last messages, by packet id and content. A broker repeats those whose acknowledgement it lacks.
#[derive(Default)]
struct Receipts {
    in_order: VecDeque<u64>,
    known: HashSet<u64>,
    /// Those that the reader has not taken yet.
    fresh: Vec<u64>,
}

impl Receipts {
    fn add(&mut self, receipt: u64) {
        if self.in_order.len() == Session::MOST_RECEIPTS {
            self.in_order.pop_front().inspect(|oldest| _ = self.known.remove(oldest));
        }
        self.in_order.push_back(receipt);
        self.known.insert(receipt);
    }

    fn is_new(&mut self, Message { id, topic, payload, is_repeat, .. }: &Message) -> bool {
        if *id == 0 {
            return true;
        }
        let receipt = fnv(id.to_le_bytes().iter().chain(topic.as_bytes()).chain(payload).copied());
        let is_new = !(*is_repeat && self.known.contains(&receipt));
        if is_new {
            self.add(receipt);
            self.fresh.push(receipt);
        }
        is_new
    }
}

struct Subscriber {
    subscription: Subscription,
    decoder: Decoder,
    /// Only with a session.
    receipts: Option<Receipts>,
    /// It follows the rows that came before it.
    notice: Option<String>,
}

impl OpenSource for Mqtt {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
        let mut subscription = Subscription::new(self, setup.files, setup.duty.folder.as_deref())?;
        let receipts = setup.session.as_ref().map(|session| {
            subscription.broker.keep_session(session);
            let mut receipts = Receipts::default();
            session.receipts.iter().for_each(|&receipt| receipts.add(receipt));
            receipts
        });
        let decoder = setup.decoder(self.format)?;
        Ok(Box::new(Subscriber { subscription, decoder, receipts, notice: None }))
    }
}

impl Subscriber {
    /// A message lies whole in one piece, so that it is stored whole or not at all.
    fn take(&mut self, message: Message) {
        if self.receipts.as_mut().is_none_or(|receipts| receipts.is_new(&message)) {
            self.decoder.place = format!("a message on {}", quoted(&message.topic));
            self.decoder.set_origin(&message.topic, Arrival::At(message.received_ms));
            let mut lines = self.decoder.open_message(message.payload);
            while let Some(record) = lines.next(self.decoder.has_quotes()) {
                self.decoder.take(record);
            }
        }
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
            match self.subscription.next(std::mem::take(&mut wait)) {
                Some(News::Message(message)) => self.take(message),
                Some(News::Notice(notice)) => self.notice = Some(notice),
                Some(News::Other) => {}
                // No piece has rows from both sides of a gap.
                Some(News::Down) | None => break,
            }
            events += 1;
        }
        let notice = || self.notice.take().map_or(SourceEvent::Quiet, SourceEvent::Notice);
        Ok(self.decoder.piece().map_or_else(notice, SourceEvent::Rows))
    }

    fn redefine(&mut self, setup: &Setup) -> Result<(), Error> {
        setup.decoder(self.subscription.settings.format).map(|decoder| self.decoder = decoder)
    }

    fn problem(&self) -> Option<String> {
        let Subscription { settings, problem, .. } = &self.subscription;
        problem.as_ref().map(|cause| format!("mqtt {}: {cause}", settings.address))
    }

    fn take_gap(&mut self) -> bool {
        std::mem::take(&mut self.subscription.has_gap)
    }

    fn take_receipts(&mut self) -> Vec<u64> {
        self.receipts.as_mut().map(|it| std::mem::take(&mut it.fresh)).unwrap_or_default()
    }

    fn acknowledge(&mut self) {
        self.subscription.broker.acknowledge();
    }

    fn end_session(&mut self) {
        self.subscription.broker.end_session();
    }
}

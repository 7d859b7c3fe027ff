//! Publishes one message for each row.

use tributary_model::text::quoted;
use tributary_protocol::{Mqtt, RowFormat};

use super::server::{PATIENCE, Server};
use super::spelling::Spelling;
use super::{KeepGoing, Notices, Results, STOPPED, Sink, SinkSetup};
use crate::Error;
use crate::broker::{Broker, Ending, Event, IN_FLIGHT};

pub(super) struct Publisher {
    topic: String,
    spelling: Spelling,
    broker: Broker,
    server: Server,
    /// Whether the user has chosen a version, or has been told that it is 3.1.1.
    knows_version: bool,
}

impl Publisher {
    pub(super) fn new(settings: &Mqtt, setup: &SinkSetup, notices: Notices) -> Result<Self, Error> {
        if settings.topic.is_empty() || !rumqttc::valid_topic(&settings.topic) {
            return Err(Error(format!("{} is no topic to write to", quoted(&settings.topic))));
        }
        Ok(Self {
            topic: settings.topic.clone(),
            spelling: setup
                .spelling_for_readers(settings.format.unwrap_or(RowFormat::JsonLines), &notices),
            broker: Broker::new(settings, setup.files, setup.folder())?,
            server: Server::new(format!("mqtt {}", settings.address), notices),
            knows_version: settings.version.is_some(),
        })
    }
}

impl Sink for Publisher {
    fn start(&mut self, _: bool, _: KeepGoing) -> Result<(), Error> {
        self.broker.connect();
        Ok(())
    }

    /// The broker answers the messages in their order.
    fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error> {
        let rows = self.spelling.rows(results.batch, results.missing);
        let messages: Vec<&str> = rows.each().collect();
        let (mut sent, mut answered, mut refused, mut at_once) = (0, 0, 0, IN_FLIGHT);
        while answered < messages.len() {
            self.broker.connect();
            let window = &messages[sent..messages.len().min(answered + at_once)];
            sent += window.iter().take_while(|it| self.broker.publish(&self.topic, it)).count();
            // If the oldest message has its answer: why it is refused, if it is.
            let refusal = match self.broker.event(PATIENCE) {
                Some(Event::Acknowledged) if answered < sent => Some(None),
                Some(Event::Refused(cause)) if answered < sent => Some(Some(cause)),
                Some(Event::Down(Ending::TooLarge)) if sent == answered + 1 => {
                    Some(Some("it is too large".into()))
                }
                Some(Event::Down(ending)) => {
                    // Only a message that goes alone shows which is too large.
                    at_once = if matches!(ending, Ending::TooLarge) { 1 } else { at_once };
                    ending
                        .cause()
                        .inspect(|it| self.server.is_down(it, ", and a few may arrive twice"));
                    sent = answered;
                    None
                }
                Some(Event::Connected(false))
                    if !std::mem::replace(&mut self.knows_version, true) =>
                {
                    self.server.tell("it speaks only MQTT 3.1.1, so rows that its ACL denies count as written; version: 3.1.1 accepts that");
                    None
                }
                _ => None,
            };
            if let Some(refusal) = refusal {
                refusal.as_ref().inspect(|cause| self.server.refuses(messages[answered], cause));
                (answered, refused) = (answered + 1, refused + u64::from(refusal.is_some()));
                self.server.has_answered();
            } else if !keep_going() {
                // Its late acknowledgements must not count for later rows.
                self.broker.disconnect();
                return Err(self.server.error(STOPPED));
            }
        }
        Ok(refused)
    }
}

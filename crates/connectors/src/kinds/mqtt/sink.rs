//! Publishes one message for each row.

use tributary_model::wording::quoted;

use super::Mqtt;
use super::client::{Broker, Ending, Event, IN_FLIGHT};
use crate::Error;
use crate::kinds::{OpenSink, PATIENCE, Results, Server, Sink, SinkSetup};
use crate::rows::Spelling;
use crate::settings::RowFormat;
use crate::system::{KeepGoing, Notices, STOPPED};

/// MQTT 3.1.1 has no way to refuse a message but to hang up. So many times in a row count as that.
const HANG_UPS: u32 = 4;

struct Publisher {
    topic: String,
    spelling: Spelling,
    broker: Broker,
    server: Server,
    /// Whether the user has chosen a version, or has been told that it is 3.1.1.
    knows_version: bool,
    /// Whether the broker has accepted the connection, under 3.1.1.
    is_up_under_v3: bool,
    /// The longest message that it has acknowledged.
    longest: usize,
}

impl OpenSink for Mqtt {
    fn open(&self, setup: &SinkSetup, notices: Notices) -> Result<Box<dyn Sink>, Error> {
        if self.topic.is_empty() || !rumqttc::valid_topic(&self.topic) {
            return Err(Error(format!("{} is no topic to write to", quoted(&self.topic))));
        }
        Ok(Box::new(Publisher {
            topic: self.topic.clone(),
            spelling: setup
                .spelling_for_readers(self.format.unwrap_or(RowFormat::JsonLines), &notices),
            broker: Broker::new(self, setup.files, setup.folder())?,
            server: Server::new(format!("mqtt {}", self.address), notices),
            knows_version: self.version.is_some(),
            is_up_under_v3: false,
            longest: 0,
        }))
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
        let mut hang_ups = 0;
        while answered < messages.len() {
            self.broker.connect();
            let window = &messages[sent..messages.len().min(answered + at_once)];
            sent += window.iter().take_while(|it| self.broker.publish(&self.topic, it)).count();
            // If the oldest message has its answer: why it is refused, if it is.
            let mut event = self.broker.event(PATIENCE);
            if let Some(Event::Down(ending)) = &mut event
                && std::mem::take(&mut self.is_up_under_v3)
                && messages[answered..sent].iter().any(|it| it.len() > self.longest)
            {
                hang_ups += u32::from(sent == answered + 1);
                at_once = 1;
                if hang_ups >= HANG_UPS {
                    *ending = Ending::TooLarge;
                }
            }
            self.is_up_under_v3 |= matches!(event, Some(Event::Connected { is_v5: false, .. }));
            let refusal = match event {
                Some(Event::Acknowledged) if answered < sent => {
                    self.longest = self.longest.max(messages[answered].len());
                    Some(None)
                }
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
                Some(Event::Connected { is_v5: false, .. })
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
                hang_ups = 0;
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

//! Publishes one message for each row.

use std::time::Duration;

use tributary_model::text::quoted;
use tributary_protocol::Mqtt;

use super::spelling::Records;
use super::{Notices, STOPPED};
use crate::Error;
use crate::broker::{Broker, Event, IN_FLIGHT};

/// How often a waiting sink asks whether to go on.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Publisher {
    settings: Mqtt,
    pub(super) broker: Broker,
    /// Whether an outage was told, and has not ended.
    is_out: bool,
}

impl Publisher {
    pub(super) fn new(settings: &Mqtt) -> Result<Self, Error> {
        if settings.topic.is_empty() || !rumqttc::valid_topic(&settings.topic) {
            return Err(Error(format!("{} is no topic to write to", quoted(&settings.topic))));
        }
        Ok(Self {
            settings: settings.clone(),
            broker: Broker::new(&settings.address)?,
            is_out: false,
        })
    }

    /// Returns when the broker has acknowledged every row. It does so in their order.
    pub(super) fn write(
        &mut self,
        rows: &Records,
        notices: &Notices,
        keep_going: &dyn Fn() -> bool,
    ) -> Result<(), Error> {
        let Mqtt { address, topic, .. } = &self.settings;
        let messages: Vec<&str> = rows.chunks(0).map(|row| &row[..row.len() - 1]).collect();
        let (mut sent, mut acknowledged) = (0, 0);
        while acknowledged < messages.len() {
            self.broker.connect();
            let window = &messages[sent..messages.len().min(acknowledged + IN_FLIGHT)];
            sent += window.iter().take_while(|it| self.broker.publish(topic, it)).count();
            match self.broker.event(PATIENCE) {
                Some(Event::Acknowledged) if acknowledged < sent => {
                    (acknowledged, self.is_out) = (acknowledged + 1, false);
                    continue;
                }
                Some(Event::Down(cause)) => {
                    sent = acknowledged;
                    if !std::mem::replace(&mut self.is_out, true) {
                        let then = "results wait until it answers, and a few may arrive twice";
                        notices.add(format!("mqtt {address}: {cause}; {then}"));
                    }
                }
                _ => {}
            }
            if !keep_going() {
                // Its late acknowledgements must not count for later rows.
                self.broker.disconnect();
                return Err(Error(format!("cannot write to mqtt {address}: {STOPPED}")));
            }
        }
        Ok(())
    }
}

//! Sources that cannot be read again.

mod mqtt;
mod tcp;

use std::time::{Duration, Instant};

use tributary_model::query::Column;
use tributary_protocol::{Input, SourceDuty};

use self::mqtt::Subscriber;
use self::tcp::TcpReader;
use crate::{Error, Piece};

/// A longer wait is cut to this, which a clock can always add.
const MAX_WAIT: Duration = Duration::from_secs(86_400);

/// What a [`Live`] source has for its reader.
#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    /// All that was there, up to a piece.
    Rows(Piece),
    /// Nothing in the time given.
    Quiet,
    /// A sentence for the user, as about an outage. The source goes on.
    Notice(String),
    /// The server has closed the connection, and all of its rows were heard.
    End,
}

/// TCP or MQTT. It connects by itself, and again after every outage.
pub struct Live(Reader);

enum Reader {
    Tcp(TcpReader),
    Mqtt(Subscriber),
}

impl Live {
    /// It does not wait for the server, which need not be there yet.
    pub fn open(duty: &SourceDuty, schema: &[Column]) -> Result<Self, Error> {
        match &duty.spec.input {
            Input::Tcp(tcp) => Ok(Self(Reader::Tcp(TcpReader::new(tcp, schema)?))),
            Input::Mqtt(mqtt) => Ok(Self(Reader::Mqtt(Subscriber::new(mqtt, schema)?))),
            Input::File(_) | Input::Generate(_) => Err(Error("only TCP and MQTT are live".into())),
        }
    }

    /// Returns as soon as there is a whole row, and after `wait` at the latest.
    pub fn next(&mut self, wait: Duration) -> Heard {
        let deadline = Instant::now() + wait.min(MAX_WAIT);
        loop {
            let wait = deadline.saturating_duration_since(Instant::now());
            let heard = match &mut self.0 {
                Reader::Tcp(tcp) => tcp.listen(wait),
                Reader::Mqtt(mqtt) => mqtt.listen(wait),
            };
            if heard != Heard::Quiet || Instant::now() >= deadline {
                return heard;
            }
        }
    }
}

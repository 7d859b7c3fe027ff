//! One edge of a plan between two nodes: in order, without loss, and with a bounded number of bytes
//! on the way. A connection that breaks loses what it carried, so after each new one the sender asks
//! what has arrived, and waits for the answer. An edge with nothing to carry sends nothing. No network is in here.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tributary_protocol::Progress;

/// The most that may be sent and not yet consumed.
pub(crate) const WINDOW_BYTES: usize = 768 << 10;
/// A broken connection costs at most the segment that was on its way. This one takes 8 s at 16 kbit/s.
const SEGMENT_BYTES: usize = 16 << 10;
/// What a segment is taken to cost beside its payload.
const OVERHEAD_BYTES: usize = 128;
/// A receiver delays a receipt for this long, so that it covers more.
const RECEIPT_DELAY: Duration = Duration::from_millis(100);

/// From the sender. A segment's payload follows it in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Downstream {
    Segment { number: u64, is_last: bool },
    Ask(Probe),
}

/// "Have you got this many?" It travels behind the segments, so only a loss makes the answer no,
/// and a slow link never gets anything twice.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Probe {
    /// How often the sender has gone back.
    round: u32,
    sent: u64,
}

/// From one operator of a plan to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Edge {
    pub(crate) from: u32,
    pub(crate) to: u32,
}

/// From the receiver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    received: u64,
    consumed: u64,
    answers: Option<Probe>,
    /// The sink's, for the origins that this channel carries.
    pub(crate) progress: Progress,
}

struct Segment {
    message: Arc<Vec<u8>>,
    from: usize,
}

impl Segment {
    fn payload(&self) -> &[u8] {
        &self.message[self.from..self.message.len().min(self.from + SEGMENT_BYTES)]
    }

    fn cost(&self) -> usize {
        self.payload().len() + OVERHEAD_BYTES
    }
}

pub(crate) struct Sender {
    /// From number `consumed` on.
    segments: VecDeque<Segment>,
    consumed: u64,
    received: u64,
    sent: u64,
    round: u32,
    bytes: usize,
    bytes_sent: usize,
    must_ask: bool,
    /// So many were sent on earlier connections. The receiver would drop what follows one that is
    /// lost, so nothing is sent until they have arrived, or the sender has gone back.
    in_doubt: u64,
    /// Since it was last empty, or something was consumed.
    stuck_since: Instant,
}

impl Sender {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            segments: VecDeque::new(),
            consumed: 0,
            received: 0,
            sent: 0,
            round: 0,
            bytes: 0,
            bytes_sent: 0,
            must_ask: false,
            in_doubt: 0,
            stuck_since: now,
        }
    }

    /// All that is not consumed yet, whether it is sent or waits for room.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn stuck_for(&self, now: Instant) -> Duration {
        now - self.stuck_since
    }

    pub(crate) fn enqueue(&mut self, message: Vec<u8>, now: Instant) {
        if self.segments.is_empty() {
            self.stuck_since = now;
        }
        let message = Arc::new(message);
        for from in (0..message.len()).step_by(SEGMENT_BYTES) {
            let segment = Segment { message: message.clone(), from };
            self.bytes += segment.cost();
            self.segments.push_back(segment);
        }
    }

    pub(crate) fn take_receipt(&mut self, receipt: &Receipt, now: Instant) {
        let queued = self.consumed + self.segments.len() as u64;
        if receipt.received > self.received && receipt.received <= queued {
            self.received = receipt.received;
        }
        let is_loss = |asked: Probe| asked.round == self.round && self.received < asked.sent;
        if receipt.answers.is_some_and(is_loss) {
            (self.round, self.in_doubt) = (self.round + 1, 0);
            self.seek(self.received);
        } else if self.sent < self.received {
            self.seek(self.received);
        }
        while self.consumed < receipt.consumed.min(self.received) {
            let cost = self.segments.pop_front().map_or(0, |segment| segment.cost());
            (self.bytes, self.bytes_sent) = (self.bytes - cost, self.bytes_sent - cost);
            (self.consumed, self.stuck_since) = (self.consumed + 1, now);
        }
    }

    fn seek(&mut self, number: u64) {
        self.sent = number;
        let sent = self.segments.iter().take((number - self.consumed) as usize);
        self.bytes_sent = sent.map(Segment::cost).sum();
    }

    /// The connection is new, so segments and receipts may have been lost.
    pub(crate) fn reconnect(&mut self) {
        (self.must_ask, self.in_doubt) = (self.sent > 0, self.sent);
    }

    /// The next thing to send, with its payload.
    pub(crate) fn poll(&mut self) -> Option<(Downstream, &[u8])> {
        if std::mem::take(&mut self.must_ask) {
            return Some((Downstream::Ask(Probe { round: self.round, sent: self.sent }), &[]));
        }
        let next = self.segments.get((self.sent - self.consumed) as usize);
        let may_send = self.received >= self.in_doubt && self.bytes_sent < WINDOW_BYTES;
        let segment = next.filter(|_| may_send)?;
        let is_last = segment.from + SEGMENT_BYTES >= segment.message.len();
        let head = Downstream::Segment { number: self.sent, is_last };
        (self.sent, self.bytes_sent) = (self.sent + 1, self.bytes_sent + segment.cost());
        Some((head, segment.payload()))
    }
}

#[derive(Default)]
pub(crate) struct Receiver {
    /// Each with whether it ends its message.
    segments: VecDeque<(Vec<u8>, bool)>,
    message: Vec<u8>,
    received: u64,
    question: Option<Probe>,
    news_since: Option<Instant>,
    bytes_freed: usize,
}

impl Receiver {
    pub(crate) fn take(&mut self, head: Downstream, payload: Vec<u8>, now: Instant) {
        match head {
            Downstream::Segment { number, is_last } if number == self.received => {
                self.segments.push_back((payload, is_last));
                self.received = number + 1;
                self.note_news(now);
            }
            Downstream::Segment { .. } => {}
            Downstream::Ask(question) => {
                self.question = Some(question);
                self.note_news(now);
            }
        }
    }

    /// Consumes segments up to the end of the next message.
    pub(crate) fn pop(&mut self, now: Instant) -> Option<Vec<u8>> {
        while let Some((payload, is_last)) = self.segments.pop_front() {
            self.bytes_freed += payload.len() + OVERHEAD_BYTES;
            self.note_news(now);
            if self.message.is_empty() {
                self.message = payload;
            } else {
                self.message.extend_from_slice(&payload);
            }
            if is_last {
                return Some(std::mem::take(&mut self.message));
            }
        }
        None
    }

    /// There is something to tell the sender.
    pub(crate) fn note_news(&mut self, now: Instant) {
        self.news_since.get_or_insert(now);
    }

    pub(crate) fn due(&self) -> Option<Instant> {
        let is_urgent = self.question.is_some() || self.bytes_freed >= WINDOW_BYTES / 4;
        self.news_since.map(|since| if is_urgent { since } else { since + RECEIPT_DELAY })
    }

    /// A receipt, if one is due. `progress` is told whether to repeat what it has said before.
    pub(crate) fn poll(
        &mut self,
        now: Instant,
        progress: impl FnOnce(bool) -> Progress,
    ) -> Option<Receipt> {
        self.due().filter(|&due| due <= now)?;
        (self.news_since, self.bytes_freed) = (None, 0);
        let (received, answers) = (self.received, self.question.take());
        let consumed = received - self.segments.len() as u64;
        Some(Receipt { received, consumed, answers, progress: progress(answers.is_some()) })
    }
}

#[cfg(test)]
mod tests;

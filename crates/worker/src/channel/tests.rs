use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

/// Both ends, and a link that takes `delay` steps each way. A step is 10 ms.
struct Wire {
    sender: Sender,
    receiver: Receiver,
    down: VecDeque<(u32, Downstream, Vec<u8>)>,
    up: VecDeque<(u32, Receipt)>,
    start: Instant,
    step: u32,
    delay: u32,
    back_at: u32,
    payload_bytes: usize,
}

impl Wire {
    fn new(delay: u32, messages: &[Vec<u8>]) -> Self {
        let start = Instant::now();
        let (mut sender, receiver) = (Sender::new(start), Receiver::default());
        messages.iter().for_each(|message| sender.enqueue(message.clone(), start));
        let (down, up) = Default::default();
        Self { sender, receiver, down, up, start, step: 0, delay, back_at: 0, payload_bytes: 0 }
    }

    /// A connection that breaks loses all that is on it, and some steps later there is a new one.
    fn step(&mut self, mut breaks: impl FnMut() -> bool) -> Instant {
        if breaks() {
            (self.down, self.up, self.back_at) = (VecDeque::new(), VecDeque::new(), self.step + 5);
        } else if self.step == self.back_at {
            self.sender.reconnect();
        }
        let is_lost = self.step < self.back_at;
        self.step += 1;
        let (now, due) =
            (self.start + Duration::from_millis(10) * self.step, self.step + self.delay);
        while let Some((head, payload)) = self.sender.poll() {
            self.payload_bytes += payload.len();
            self.down.extend((!is_lost).then(|| (due, head, payload.to_vec())));
        }
        while let Some((_, head, payload)) = self.down.pop_front_if(|it| it.0 <= self.step) {
            self.receiver.take(head, payload, now);
        }
        let receipt = self.receiver.poll(now, |_| Vec::new());
        self.up.extend(receipt.filter(|_| !is_lost).map(|receipt| (due, receipt)));
        while let Some((_, receipt)) = self.up.pop_front_if(|it| it.0 <= self.step) {
            self.sender.take_receipt(&receipt, now);
        }
        now
    }

    fn drain(&mut self, mut breaks: impl FnMut() -> bool) -> Vec<Vec<u8>> {
        let mut arrived = Vec::new();
        while self.sender.bytes() > 0 {
            assert!(self.step < 1_000_000, "the channel is stuck");
            let now = self.step(&mut breaks);
            arrived.extend(std::iter::from_fn(|| self.receiver.pop(now)));
        }
        arrived
    }
}

fn messages(random: &mut Xoshiro256PlusPlus) -> Vec<Vec<u8>> {
    let sizes = [1, 70, SEGMENT_BYTES, SEGMENT_BYTES + 1, 2 * WINDOW_BYTES];
    (0..20).map(|number| vec![number; sizes[random.random_range(0..sizes.len())]]).collect()
}

#[test]
fn every_message_arrives_once_and_in_order_over_connections_that_break() {
    for seed in 0..12 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let sent = messages(&mut random);
        let mut wire = Wire::new([0, 3, 80][seed as usize % 3], &sent);
        assert!(wire.drain(|| random.random_bool(0.01)) == sent, "seed {seed}");
    }
}

#[test]
fn a_slow_link_gets_nothing_twice() {
    let sent = messages(&mut Xoshiro256PlusPlus::seed_from_u64(1));
    let mut wire = Wire::new(300, &sent);
    assert!(wire.drain(|| false) == sent);
    assert_eq!(wire.payload_bytes, sent.iter().map(Vec::len).sum::<usize>());
}

#[test]
fn nothing_is_sent_behind_a_segment_that_may_be_lost() {
    let mut wire = Wire::new(75, &[vec![0; 10]]);
    wire.step(|| true);
    // The new connection is there, and its first answer is not.
    (0..20).for_each(|_| _ = wire.step(|| false));
    wire.sender.enqueue(vec![1; WINDOW_BYTES], wire.start);
    assert_eq!(wire.drain(|| false).len(), 2);
    assert_eq!(wire.payload_bytes, 2 * 10 + WINDOW_BYTES);
}

#[test]
fn a_receiver_that_consumes_nothing_gets_one_window() {
    let mut wire = Wire::new(1, &vec![vec![0; 10_000]; 1000]);
    (0..1000).for_each(|_| _ = wire.step(|| false));
    assert!((WINDOW_BYTES * 9 / 10..WINDOW_BYTES + 10_000).contains(&wire.payload_bytes));
    assert_eq!(wire.drain(|| false).len(), 1000);
}

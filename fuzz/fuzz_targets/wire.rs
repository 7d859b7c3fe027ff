//! What workers send each other: frames, the chunks in them, and their rows.
//!
//! The worker's modules are private, so they are compiled in here.

#![no_main]
#![allow(dead_code)]

#[path = "../../crates/worker/src/channel/mod.rs"]
mod channel;
#[path = "../../crates/worker/src/chunk.rs"]
mod chunk;
#[path = "../../crates/worker/src/error.rs"]
mod error;
#[path = "../../crates/worker/src/net/frame.rs"]
mod frame;

use std::time::Instant;

use tributary_operators::Rows;

use crate::channel::{Receiver, Sender};
use crate::chunk::Chunk;
use crate::frame::Frame;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    Rows::decode(input).iter().for_each(assert_reads_back);
    take_frames(input);
});

fn assert_reads_back(rows: &Rows) {
    let mut bytes = Vec::new();
    rows.encode(&mut bytes);
    let again = Rows::decode(&bytes).unwrap();
    assert_eq!((&again.batch, &again.times), (&rows.batch, &rows.times));
}

/// Gives frames to both ends of a channel. A segment takes the rest as its payload.
fn take_frames(mut input: &[u8]) {
    let now = Instant::now();
    let (mut sender, mut receiver) = (Sender::new(now), Receiver::default());
    (1..=4).for_each(|length| sender.enqueue(vec![0; length], now));
    while let Some((frame, rest)) = Frame::decode(input) {
        sender.poll();
        match frame {
            Frame::Downstream(.., head) => receiver.take(head, rest.into(), now),
            Frame::Receipt(.., receipt) => sender.take_receipt(&receipt, now),
            _ => sender.reconnect(),
        }
        if let Some(Ok(chunk)) = receiver.pop(now).map(|message| Chunk::decode(&message)) {
            assert_eq!(Chunk::decode(&chunk.encode().unwrap()).unwrap().head, chunk.head);
        }
        input = rest;
    }
}

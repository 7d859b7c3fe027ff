//! What workers send each other.

use serde::{Deserialize, Serialize};
use tributary_protocol::RunId;

use crate::channel::{Downstream, Edge, Receipt};

/// A task, in few bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct TaskKey {
    query: u64,
    nonce: u32,
    epoch: u64,
}

impl TaskKey {
    pub(crate) fn new(run: RunId, epoch: u64) -> Self {
        Self { query: run.query, nonce: (run.nonce ^ (run.nonce >> 32)) as u32, epoch }
    }
}

/// New kinds go at the end.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Frame {
    Downstream(TaskKey, Edge, Downstream),
    Receipt(TaskKey, Edge, Receipt),
    /// With the sender's own clock, in microseconds.
    Ping(u32),
    /// With the receiver's position, height and error.
    Pong(u32, [f32; 4]),
    /// Bytes arrive, though no whole frame has for a while.
    Alive,
    /// The first frame of each side. The listener's has the challenge.
    Greeting {
        version: u32,
        challenge: [u8; 16],
    },
    /// The answer to the challenge, with the two nodes and how often the sender will ping.
    Login {
        from: String,
        to: String,
        ping_ms: u64,
        proof: Vec<u8>,
    },
    /// Why the listener closes the connection.
    Refusal(String),
}

impl Frame {
    pub(crate) fn encode(&self, payload: &[u8]) -> Vec<u8> {
        // Writing these types into memory cannot fail.
        let bytes = Vec::with_capacity(payload.len() + 32);
        let mut bytes = postcard::to_extend(self, bytes).unwrap_or_default();
        bytes.extend_from_slice(payload);
        bytes
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        postcard::take_from_bytes(bytes).ok()
    }
}

//! What a user should know.

use std::sync::Mutex;

use tributary_protocol::Notice;

use super::lock;

/// So many of the first and so many of the latest are kept.
const KEPT: usize = 10;

#[derive(Default)]
pub(crate) struct Notices(Mutex<Vec<Notice>>);

impl Notices {
    pub(crate) fn add(&self, text: String) {
        let mut notices = lock(&self.0);
        let number = notices.last().map_or(1, |last| last.number + 1);
        if notices.len() == 2 * KEPT {
            notices.remove(KEPT);
        }
        notices.push(Notice { number, text });
    }

    /// Those with a higher number.
    pub(crate) fn after(&self, number: u64) -> Vec<Notice> {
        lock(&self.0).iter().filter(|it| it.number > number).cloned().collect()
    }
}

//! What all steps of reading one file share.

use tributary_model::Message;
use tributary_text::ReadError;

use super::TableOptions;
use crate::unpack::unpack;

pub(crate) struct Context<'a> {
    /// What stands for the file in messages.
    pub(crate) name: &'a str,
    pub(crate) options: &'a TableOptions,
    /// What the reader has assumed so far, one sentence each.
    pub(crate) notes: Vec<Message>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(name: &'a str, options: &'a TableOptions) -> Self {
        Self { name, options, notes: Vec::new() }
    }

    /// Checks the options, and unpacks and decodes the file.
    pub(crate) fn decode(&mut self, bytes: Vec<u8>) -> Result<String, ReadError> {
        self.options.validate()?;
        unpack(self.name, bytes, self.options, &mut self.notes)
    }
}

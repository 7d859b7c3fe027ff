//! What may come beside a topology.

use std::fmt;

use crate::Matrix;

/// A file's name for messages, and its bytes.
type File = (String, Vec<u8>);
type Loader<'a> = Box<dyn FnMut(&str) -> Result<File, String> + 'a>;

/// The files that a topology is read with.
#[derive(Default)]
pub struct SideFiles<'a> {
    pub(crate) rtt: Option<Matrix>,
    pub(crate) links: Option<File>,
    pub(crate) streams: Option<File>,
    loader: Option<Loader<'a>>,
    pub(crate) is_stored: bool,
}

impl fmt::Debug for SideFiles<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [links, streams] = [&self.links, &self.streams].map(|it| it.as_ref().map(|it| &it.0));
        out.debug_struct("SideFiles")
            .field("rtt", &self.rtt.as_ref().map(|matrix| &matrix.name))
            .field("links", &links)
            .field("streams", &streams)
            .finish_non_exhaustive()
    }
}

impl<'a> SideFiles<'a> {
    /// No other file. A scenario that names a table is refused.
    pub fn new() -> Self {
        Self::default()
    }

    /// Measured latencies, which replace the nodes' positions.
    #[must_use]
    pub fn rtt(self, matrix: Matrix) -> Self {
        Self { rtt: Some(matrix), ..self }
    }

    /// A link table. It is the network, or gives figures to the links that the topology has.
    #[must_use]
    pub fn links(self, name: &str, bytes: Vec<u8>) -> Self {
        Self { links: Some((name.to_owned(), bytes)), ..self }
    }

    /// Streams, sinks and queries in YAML or JSON, in place of any that the topology has.
    #[must_use]
    pub fn streams(self, name: &str, bytes: Vec<u8>) -> Self {
        Self { streams: Some((name.to_owned(), bytes)), ..self }
    }

    /// Fetches the tables that a scenario names. It is given a path as the scenario spells it, and
    /// returns a name for messages and the bytes, or the reason why not.
    #[must_use]
    pub fn loader(self, load: impl FnMut(&str) -> Result<(String, Vec<u8>), String> + 'a) -> Self {
        Self { loader: Some(Box::new(load)), ..self }
    }

    /// Says that the files come from a catalog, so that an earlier release may have accepted them.
    #[doc(hidden)]
    #[must_use]
    pub fn stored(self, is_stored: bool) -> Self {
        Self { is_stored, ..self }
    }

    pub(super) fn load(&mut self, path: &str) -> Result<File, String> {
        let unwritable = "no other file can be read here, so list nodes and links in place of their paths, and leave tables out";
        self.loader.as_mut().ok_or(unwritable)?(path)
    }
}

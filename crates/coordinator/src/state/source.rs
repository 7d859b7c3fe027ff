//! The files that a topology was read from. The catalog keeps them as they came.

use std::collections::BTreeMap;

use tributary_engine::read_scenario;
use tributary_formats::{Contents, Matrix, ScenarioFile, SideFiles, TableOptions, read_queries};

use tributary_protocol::fingerprint;

use crate::error::{Result, bad_input, internal};

/// Gives the name and the bytes of a table, by the path that a scenario has for it.
pub(crate) type Loader<'a> = &'a dyn Fn(&str) -> std::result::Result<(String, Vec<u8>), String>;

/// A file as it was given.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceFile {
    /// What stands for it in messages.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// All that is needed to read a topology again.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// Any kind of topology.
    pub topology: SourceFile,
    /// `--links`.
    pub links: Option<SourceFile>,
    /// `--streams`.
    pub streams: Option<SourceFile>,
    /// `--rtt`.
    pub rtt: Option<SourceFile>,
    /// The tables that a scenario names, by its own paths. Reading fills them in.
    pub tables: BTreeMap<String, Vec<u8>>,
    /// How to read them.
    pub options: TableOptions,
    /// `--sink`.
    pub sink: Option<String>,
    /// Whether no query may run on it, since it names what an upload may not.
    pub is_plan_only: bool,
}

/// What tells one source from another.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Origin {
    pub(crate) fingerprint: u64,
    pub(crate) sink: Option<String>,
}

impl Source {
    /// One file, with nothing beside it.
    pub fn new(topology: SourceFile) -> Self {
        let (tables, options) = (BTreeMap::new(), TableOptions::new());
        Self {
            topology,
            links: None,
            streams: None,
            rtt: None,
            tables,
            options,
            sink: None,
            is_plan_only: false,
        }
    }

    /// The files beside the tables, each with its part.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&'static str, &SourceFile)> {
        let beside = [("links", &self.links), ("streams", &self.streams), ("rtt", &self.rtt)];
        beside
            .into_iter()
            .filter_map(|(key, file)| Some((key, file.as_ref()?)))
            .chain([("topology", &self.topology)])
    }

    /// Whether it has no other file, and no option.
    pub(crate) fn is_one_file(&self) -> bool {
        self.files().count() == 1
            && self.tables.is_empty()
            && self.sink.is_none()
            && self.options == TableOptions::new()
    }

    /// The files' names do not count, since the same files may be reached by other paths.
    pub(crate) fn origin(&self) -> Origin {
        let tables = self.tables.iter().map(|(path, bytes)| (path.as_str(), bytes));
        let files = self.files().map(|(key, file)| (key, &file.bytes)).chain(tables);
        let mut sums =
            Vec::from_iter(files.map(|(key, bytes)| (key, bytes.len(), crc32fast::hash(bytes))));
        sums.extend(self.is_plan_only.then_some(("plan only", 0, 0)));
        Origin {
            fingerprint: fingerprint(&(sums, &self.options, &self.sink)),
            sink: self.sink.clone(),
        }
    }

    /// `fetch` is asked for each table that the source does not hold yet.
    pub(crate) fn read(&mut self, fetch: &dyn Fn(&str) -> Result<Vec<u8>>) -> Result<ScenarioFile> {
        self.read_from(false, fetch, &mut Vec::new())
    }

    /// Fills in the tables that its scenario names, so that it can be sent elsewhere. Returns a path
    /// for each time that one is named, and whether as a reference table, which takes no options.
    pub fn load_tables(&mut self, load: Loader) -> Result<Vec<(String, bool)>> {
        if read_queries(&self.topology.name, &self.topology.bytes)?.is_some() {
            return Ok(Vec::new());
        }
        let mut named = Vec::new();
        let file = self.read_from(false, &|path| bytes_of(load, path), &mut named)?;
        // They are read after the nodes and the links.
        let first_reference = named.len() - Contents::of(&file).scenario().tables.len();
        Ok(named.into_iter().enumerate().map(|(at, path)| (path, at >= first_reference)).collect())
    }

    pub(crate) fn read_with(&mut self, load: Loader) -> Result<ScenarioFile> {
        self.read(&|path| bytes_of(load, path))
    }

    /// Reads what a catalog holds.
    pub(crate) fn read_stored(&mut self) -> Result<ScenarioFile> {
        let missing = |path: &str| Err(internal(format!("the table {path} is missing")));
        self.read_from(true, &missing, &mut Vec::new())
    }

    fn read_from(
        &mut self,
        is_stored: bool,
        fetch: &dyn Fn(&str) -> Result<Vec<u8>>,
        named: &mut Vec<String>,
    ) -> Result<ScenarioFile> {
        let Self { topology, links, streams, rtt, tables, options, .. } = self;
        let mut refused = None;
        let mut side = SideFiles::new().stored(is_stored).loader(|path| {
            let bytes = tables.get(path).cloned().map_or_else(|| fetch(path), Ok);
            let bytes = bytes.map_err(|problem| refused.insert(problem).to_string())?;
            tables.insert(path.to_owned(), bytes.clone());
            named.push(path.to_owned());
            Ok((path.to_owned(), bytes))
        });
        if let Some(SourceFile { name, bytes }) = links {
            side = side.links(name, bytes.clone());
        }
        if let Some(SourceFile { name, bytes }) = streams {
            side = side.streams(name, bytes.clone());
        }
        if let Some(SourceFile { name, bytes }) = rtt {
            side = side.rtt(Matrix::parse(name, bytes.clone(), options)?);
        }
        let file = read_scenario(&topology.name, topology.bytes.clone(), side, options);
        file.map_err(|error| refused.unwrap_or_else(|| error.into()))
    }
}

fn bytes_of(load: Loader, path: &str) -> Result<Vec<u8>> {
    load(path).map(|(_, bytes)| bytes).map_err(bad_input)
}

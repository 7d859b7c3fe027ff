//! The nodes' columns of text, such as `site`, `zone` or `law`, by which rules tell nodes apart.

use std::fmt;
use std::panic::UnwindSafe;
use std::sync::{Arc, LazyLock};

use crate::Numbering;
use crate::spelling::suggestion;
use crate::wording::{listed, quoted};

type Reader = Box<dyn FnOnce() -> Cells + Send + UnwindSafe>;

/// All of a topology's columns of text.
#[derive(Clone, Debug, Default)]
pub struct Labels(pub Vec<Label>);

/// One column. It is read when it is first asked for, since most never are.
#[derive(Clone)]
pub struct Label {
    /// As the table has it.
    pub title: String,
    /// Whether it names each node's site.
    pub is_site: bool,
    cells: Arc<LazyLock<Cells, Reader>>,
}

/// The text of each node. Cells that differ only in letter case or outer blanks are equal.
#[derive(Clone, Debug, Default)]
pub struct Cells {
    /// Each text once, as it was first spelt.
    texts: Vec<String>,
    numbers: Numbering,
    /// Each node's position among the texts.
    pub of_node: Vec<u32>,
}

impl Cells {
    /// A text's number, which is the next one if it is new.
    pub fn number(&mut self, text: &str) -> u32 {
        let text = text.trim();
        let number = match text.chars().any(char::is_uppercase) {
            true => self.numbers.number(&text.to_lowercase()),
            false => self.numbers.number(text),
        };
        self.texts.extend((number as usize == self.texts.len()).then(|| text.to_owned()));
        number
    }

    /// Adds the next node.
    pub fn push(&mut self, text: &str) {
        let number = self.number(text);
        self.of_node.push(number);
    }

    /// A node's text.
    pub fn text(&self, node: usize) -> &str {
        &self.texts[self.of_node[node] as usize]
    }

    /// Each text once, by its number.
    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    /// Whether two nodes have different texts.
    #[inline]
    pub fn differ(&self, a: usize, b: usize) -> bool {
        self.of_node[a] != self.of_node[b]
    }

    /// Those of some nodes, in their order.
    pub fn gather(&self, nodes: &[u32]) -> Self {
        let of_node = nodes.iter().map(|&node| self.of_node[node as usize]).collect();
        Self { texts: self.texts.clone(), numbers: self.numbers.clone(), of_node }
    }
}

impl Label {
    /// `read` gives every node's text.
    pub fn new(
        title: String,
        is_site: bool,
        read: impl FnOnce() -> Cells + Send + UnwindSafe + 'static,
    ) -> Self {
        Self { title, is_site, cells: Arc::new(LazyLock::new(Box::new(read))) }
    }

    /// The same column with other cells.
    pub fn with(&self, cells: Cells) -> Self {
        Self::new(self.title.clone(), self.is_site, move || cells)
    }

    /// Every node's text.
    pub fn cells(&self) -> &Cells {
        &self.cells
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.title)
    }
}

/// Two topologies are equal if they are the same network, whatever other columns their tables have.
impl PartialEq for Labels {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Labels {
    /// The position of the column with this title, in any letter case.
    pub fn position(&self, title: &str) -> Option<usize> {
        self.0.iter().position(|it| it.title.trim().eq_ignore_ascii_case(title.trim()))
    }

    /// The column with this title. The error says which there are.
    pub fn named(&self, title: &str) -> Result<&Cells, String> {
        self.position(title).map(|at| self.0[at].cells()).ok_or_else(|| {
            let titles = || self.0.iter().map(|it| &*it.title);
            let others = match self.0.is_empty() {
                true => "nor any other that holds text".to_owned(),
                false => format!("only {}", listed(titles())),
            };
            format!(
                "the nodes have no column {}{}, {others}",
                quoted(title),
                suggestion(title, titles())
            )
        })
    }

    /// Each node's site, if the table names sites.
    pub fn sites(&self) -> Option<&Cells> {
        self.0.iter().find(|it| it.is_site).map(Label::cells)
    }

    /// Those of some nodes, in their order.
    pub fn gather(&self, nodes: &[u32]) -> Self {
        let nodes: Option<Arc<[u32]>> = (!self.0.is_empty()).then(|| nodes.into());
        let gather = |label: &Label| {
            let (all, nodes) = (label.clone(), nodes.clone().unwrap_or_default());
            Label::new(label.title.clone(), label.is_site, move || all.cells().gather(&nodes))
        };
        Self(self.0.iter().map(gather).collect())
    }
}

//! Policy files: a name and some rules, in YAML or JSON.

use serde::{Deserialize, Serialize};
use tributary_model::Requirements;
use tributary_text::{Document, Fault, Keys, ReadError, Value, decode_text, in_file};

use crate::requirements::{self, with_requirements};

const RELEASED_KEYS: usize = 5;
const MAX_BYTES: usize = 1 << 20;
const KEYS: Keys<12> = with_requirements![
    &["format"],
    &["name"],
    &["description"],
    &["paths", "path"],
    &["assignment", "assignments"]
];

/// A policy as a file or a plan has it. Whether its rules exist and agree is the planner's to say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "a policy")]
pub struct PolicyFile {
    /// What it is called.
    pub name: String,
    /// What it is good for. A plan leaves that out.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The names of its path rules.
    pub paths: Vec<String>,
    /// The names of its assignment rules. The earlier wins.
    pub assignment: Vec<String>,
    /// The objective and the rules of the queries that it places.
    #[serde(flatten)]
    pub requirements: Requirements,
}

impl PolicyFile {
    /// The newest version of policy files. Only one with requirements needs it.
    pub const FORMAT: u32 = 2;

    /// Also returns a warning for each key that has no effect. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<(Self, Vec<String>), ReadError> {
        if bytes.len() > MAX_BYTES {
            return Err(in_file(name, "a policy file has at most 1 MiB"));
        }
        let document = Document::parse(name, decode_text(name, bytes)?)?;
        let policy = Self::read(document.root()).map_err(|fault| document.locate(fault))?;
        Ok((policy, document.warnings()))
    }

    fn read(root: Value) -> Result<Self, Fault> {
        // Another version may have other keys, and then the version is the better explanation.
        if let Some(format) = root.get("format")
            && format.number("format", 1.0..=f64::MAX)? > f64::from(Self::FORMAT)
        {
            let problem = format!("this release reads policies up to format {}", Self::FORMAT);
            return Err(format.fault(problem + "; open it with a newer Tributary"));
        }
        let [_, name, description, paths, assignment, asked @ ..] =
            root.record_since("a policy", &KEYS, RELEASED_KEYS)?;
        let rules = |list: Option<Value>, key: &str| {
            let items = root.needs(list, "a policy", key)?.items();
            let texts = items.map(|rule| rule.text("a rule")).collect::<Result<Vec<_>, _>>()?;
            // A list whose brackets were forgotten is one text.
            Ok(texts.iter().flat_map(|text| text.split(',')).map(|it| it.trim().into()).collect())
        };
        Ok(Self {
            name: root.needs(name, "a policy", "name")?.text("name")?.trim().to_owned(),
            description: description.and_then(Value::scalar).unwrap_or_default().trim().to_owned(),
            paths: rules(paths, "paths")?,
            assignment: rules(assignment, "assignment")?,
            requirements: requirements::read_since(root, Self::FORMAT, asked)?,
        })
    }
}

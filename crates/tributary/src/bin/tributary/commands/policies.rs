//! `tributary policies`.

use clap::Args;
use serde_json::{Value, json};
use tributary::{Catalog, Phase, Policy, RULES};
use tributary_engine::policies;
use tributary_formats::PolicyFile;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::summary::merged;

#[derive(Args)]
pub(crate) struct Flags {
    /// Print this policy's file, as a start for one of your own
    name: Option<String>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let catalog = Catalog::new();
    let text = match (&flags.name, flags.json) {
        (Some(name), true) => as_json(catalog.find(name)?).to_string(),
        (Some(name), false) => policies::built_in_file(name)?.trim_end().to_owned(),
        (None, true) => {
            let policies: Vec<Value> = catalog.policies().iter().map(as_json).collect();
            json!({"rules": RULES, "policies": policies}).to_string()
        }
        (None, false) => listing(&catalog),
    };
    console.result(&text, false)?;
    Ok(Verdict::Valid)
}

/// A policy file in JSON.
fn as_json(policy: &Policy) -> Value {
    merged(json!({"format": PolicyFile::FORMAT}), json!(policies::policy_file(policy)))
}

fn listing(catalog: &Catalog) -> String {
    let mut lines = Vec::new();
    for (phase, title) in [
        (Phase::Paths, "Path rules choose the routes. A policy has one."),
        (
            Phase::Assignment,
            "Assignment rules choose the nodes. Of two that pull apart, the earlier wins.",
        ),
    ] {
        lines.push(title.to_owned());
        let rules = RULES.iter().filter(|rule| rule.phase == phase);
        lines.extend(rules.map(|rule| format!("  {:<26}{}", rule.name, rule.description)));
        lines.push(String::new());
    }
    lines.push("Policies, for --strategy NAME:".to_owned());
    for policy in catalog.policies() {
        let PolicyFile { name, description, paths, assignment, .. } = policies::policy_file(policy);
        lines.push(format!("  {name:<26}{description}"));
        lines.push(format!("  {:<28}{}; {}", "", paths.join(", "), assignment.join(", ")));
    }
    lines.push("\nFor one of your own: tributary policies NAME > mine.yaml, edit it, and place with --policy mine.yaml.".to_owned());
    lines.join("\n")
}

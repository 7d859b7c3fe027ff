//! Files for other systems, from templates over a view of a plan.
//!
//! [`view`] describes the plan, and [`render`] runs a template on that. Nothing here knows a target:
//! all that is particular to one is in its folder under `templates/`.

mod escaping;
mod rendering;
mod view;

pub use self::rendering::{ExportError, Templates, render};
pub use self::view::{Surroundings, view};

/// The template that a built-in target starts with.
const ENTRY: &str = "README.md.jinja";

macro_rules! targets {
    ($($target:literal: $($file:literal),+;)+) => {
        /// Each built-in target, with the names and the texts of its templates.
        pub const TARGETS: &[(&str, &[(&str, &str)])] =
            &[$(($target, &[$(($file, include_str!(concat!("../templates/", $target, "/", $file)))),+])),+];
    };
}

targets! {
    "prometheus": "README.md.jinja", "prometheus.yml.jinja", "rules.yml.jinja";
    "flink": "README.md.jinja", "job.sql.jinja", "tables.sql.jinja", "operators.sql.jinja", "expressions.sql.jinja", "keep.jinja", "Run.java";
    "kubernetes": "README.md.jinja", "coordinator.yaml.jinja", "worker.yaml.jinja", "pod.yaml.jinja";
    "systemd": "README.md.jinja", "coordinator.service.jinja", "worker.service.jinja", "apply.service.jinja", "common.service.jinja", "text.jinja";
    "view": "README.md.jinja", "view.json.jinja";
}

impl Templates {
    /// Those of one of the [`TARGETS`].
    pub fn built_in(target: &str) -> Option<Self> {
        let (_, files) = *TARGETS.iter().find(|it| it.0 == target)?;
        let load = move |name: &str| {
            let found = files.iter().find(|it| it.0 == name);
            found.map(|it| it.1.to_owned()).ok_or_else(|| format!("there is no template {name}"))
        };
        Some(Self { entry: ENTRY.to_owned(), load: Box::new(load) })
    }
}

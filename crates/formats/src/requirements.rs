//! The keys of an objective and of rules, which a scenario, each of its queries and a policy may have.

use tributary_model::spelling::nearest;
use tributary_model::{MAX_LATENCY_MS, Objective, Requirements};
use tributary_text::{Fault, FlowMap, Value};

/// A map's own keys, and then those of requirements.
macro_rules! with_requirements {
    ($($own:expr),+ $(,)?) => {
        [$($own,)+ &["objective"], &["within_ms", "within"], &["row_bytes"], &["keep_raw_within"], &["max_share"], &["backup"], &["failure_domain"]]
    };
}
pub(crate) use with_requirements;

/// `values` are those of the last keys of [`with_requirements`].
pub(crate) fn read(values: [Option<Value>; 7]) -> Result<Requirements, Fault> {
    let [objective, within_ms, row_bytes, keep_raw_within, max_share, backup, failure_domain] =
        values;
    let mut all = Requirements::new();
    if let Some(value) = objective {
        all = all.objective(
            value.text("objective")?.trim().parse().map_err(|it| value.fault(format!("{it}")))?,
        );
    }
    all.within_ms = within_ms.map(|it| it.number("within_ms", 0.0..=MAX_LATENCY_MS)).transpose()?;
    all.row_bytes = row_bytes.map(|it| it.number("row_bytes", 1e-3..=1e12)).transpose()?;
    all.max_share = max_share.map(|it| it.number("max_share", 0.0..=1.0)).transpose()?;
    all.keep_raw_within =
        keep_raw_within.map(|it| it.text("keep_raw_within").map(Into::into)).transpose()?;
    all.failure_domain =
        failure_domain.map(|it| it.text("failure_domain").map(Into::into)).transpose()?;
    all.backup = backup.map_or(Ok(false), |it| it.flag("backup"))?;
    match all.problem().zip(max_share.or(keep_raw_within).or(failure_domain)) {
        Some((problem, value)) => Err(value.fault(problem)),
        None => Ok(all),
    }
}

/// As [`read`], at the top of a file. One that is older than `version`, or names no
/// version, may have used a key for its own purposes.
pub(crate) fn read_since(
    root: Value,
    version: u32,
    mut values: [Option<Value>; 7],
) -> Result<Requirements, Fault> {
    let is_older = is_older(root, version);
    let is_slip = |text: &str| {
        root.get("format").is_none()
            && nearest(text, Objective::ALL.iter().map(|it| it.name())).is_some()
    };
    let is_foreign = |text: &str| text.parse::<Objective>().is_err() && !is_slip(text);
    let [objective, within_ms, .., backup, _] = &mut values;
    let foreign = [
        objective.take_if(|it| is_older && is_foreign(it.key().trim())),
        within_ms.take_if(|it| is_older && it.number("within_ms", 0.0..=MAX_LATENCY_MS).is_err()),
        backup.take_if(|it| is_older && it.flag("backup").is_err()),
    ];
    for value in foreign.into_iter().flatten() {
        value.warn(format!("this value has no effect; format {version} would refuse it"));
    }
    read(values)
}

/// Whether a file may be from before this version.
pub(crate) fn is_older(root: Value, version: u32) -> bool {
    root.get("format").is_none_or(|it| it.key().parse().is_ok_and(|it: u32| it < version))
}

/// Each key that is set, with its value as JSON, which YAML reads the same.
pub(crate) fn entries(requirements: &Requirements) -> impl Iterator<Item = (String, String)> {
    let keys = serde_json::json!(requirements).as_object().cloned().unwrap_or_default();
    keys.into_iter().map(|(key, value)| (key, value.to_string()))
}

pub(crate) fn push(map: &mut FlowMap, requirements: &Requirements) {
    entries(requirements).for_each(|(key, value)| map.key(&key).push_str(&value));
}

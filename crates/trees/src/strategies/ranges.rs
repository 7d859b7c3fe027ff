//! The check of hyperparameters that a user may override.

/// A setting's name, its value if it has one, and the least and the most that it may be.
pub(crate) type Ranged = (&'static str, Option<f64>, f64, f64);

/// The error names the first that is out of its range.
pub(crate) fn check(settings: &[Ranged]) -> Result<(), String> {
    settings.iter().try_for_each(|&(name, value, low, high)| match value {
        Some(value) if !(low..=high).contains(&value) => {
            Err(format!("{name} must lie between {low} and {high}, not at {}", value as f32))
        }
        _ => Ok(()),
    })
}

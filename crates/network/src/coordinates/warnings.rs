//! What a user is told about measurements and their coordinates.

use tributary_model::Ids;
use tributary_model::wording::{count, counted};

use super::EmbedOptions;
use super::pairs::Pairs;
use super::screening::{Suspect, Verdict};

const MOST_SUSPECTS_NAMED: usize = 50;
const MOST_EXAMPLES: usize = 5;

pub(super) fn of_screening(labels: &Ids, verdict: &Verdict) -> Vec<String> {
    if verdict.distrusted.is_empty() {
        return Vec::new();
    }
    let cells = counted(verdict.distrusted.len(), "impossibly low measurement");
    if verdict.suspects.is_empty() {
        return vec![format!("{cells} replaced by estimates; no one node is at fault")];
    }
    let describe = |suspect: &Suspect| {
        let [bad, all] = [suspect.distrusted, suspect.measured].map(count);
        format!("{:?} (with {bad} of {all} peers)", labels.get(suspect.label as usize))
    };
    let names = list(verdict.suspects.iter().map(describe), MOST_SUSPECTS_NAMED);
    vec![format!("{cells} replaced by estimates; check the probes on {names}")]
}

pub(super) fn of_islands(labels: &Ids, island: &[u32]) -> Vec<String> {
    // Each island's first label and its size.
    let mut islands: Vec<(usize, usize)> = Vec::new();
    for (label, &number) in island.iter().enumerate() {
        match islands.get_mut(number as usize) {
            Some((_, size)) => *size += 1,
            None => islands.push((label, 1)),
        }
    }
    let (alone, joined): (Vec<_>, Vec<_>) = islands.into_iter().partition(|island| island.1 == 1);
    let mut warnings = Vec::new();
    if !alone.is_empty() && labels.len() > 1 {
        let names = list(alone.iter().map(|one| format!("{:?}", labels.get(one.0))), MOST_EXAMPLES);
        warnings.push(format!(
            "no latency was measured to or from {names}, whose coordinates mean nothing"
        ));
    }
    if joined.len() > 1 {
        let describe = |&(first, size): &(usize, usize)| {
            format!("{:?} with {}", labels.get(first), counted(size - 1, "other"))
        };
        warnings.push(format!(
            "the measurements form {} islands ({}); between islands, coordinates mean nothing",
            count(joined.len()),
            list(joined.iter().map(describe), MOST_EXAMPLES)
        ));
    }
    warnings
}

/// The warning about labels whose measurements leave their position open.
pub(super) fn of_loose_labels(
    labels: &Ids,
    pairs: &Pairs,
    options: &EmbedOptions,
) -> Option<String> {
    if labels.len() == 1 {
        let only = labels.get(0);
        return Some(format!("{only:?} is the only label, so its coordinates mean nothing"));
    }
    // A label that was measured to all others has nothing left to predict.
    let needed = (options.dimensions + usize::from(options.height) + 1).min(labels.len() - 1);
    let (measured, trusted) = (&pairs.degrees, pairs.trusted_degrees());
    let is_loose = |&label: &usize| measured[label] > 0 && (trusted[label] as usize) < needed;
    let loose: Vec<usize> = (0..labels.len()).filter(is_loose).collect();
    let names = list(loose.iter().map(|&label| format!("{:?}", labels.get(label))), MOST_EXAMPLES);
    (!loose.is_empty()).then(|| {
        format!(
            "it takes trusted measurements with {} to fix a position; the coordinates of {names} \
             are partly a guess",
            counted(needed, "peer")
        )
    })
}

fn list(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {} more", count(more)) }
}

//! Joins the files of one round of measurements, of which each sender has written its own.

use foldhash::HashSet;
use tributary_model::{Message, Numbering, Rows, message};
use tributary_text::{ReadError, in_file};

use super::Matrix;

/// Each run of files in which no sender occurs twice becomes one.
pub(super) fn gather(files: Vec<Matrix>) -> Result<Vec<Matrix>, ReadError> {
    let (mut rounds, mut seen) = (Vec::<Vec<Matrix>>::new(), HashSet::default());
    for file in files {
        let rows = Rows::of(&file.measurements);
        let has_sent = |(place, _): &(u32, &str)| !rows.row(*place).0.is_empty();
        let senders = (0..).zip(rows.labels.iter()).filter(has_sent);
        let senders: HashSet<String> = senders.map(|it| it.1.to_owned()).collect();
        match rounds.last_mut() {
            Some(round) if file.has_labels && round[0].has_labels && seen.is_disjoint(&senders) => {
                round.push(file);
                seen.extend(senders);
            }
            _ => {
                rounds.push(vec![file]);
                seen = senders;
            }
        }
    }
    rounds.into_iter().map(joined).collect()
}

fn joined(mut round: Vec<Matrix>) -> Result<Matrix, ReadError> {
    if round.len() == 1 {
        return Ok(round.remove(0));
    }
    let (mut places, mut samples) = (Numbering::default(), Vec::new());
    for rows in round.iter().map(|file| Rows::of(&file.measurements)) {
        let place: Vec<u32> = rows.labels.iter().map(|label| places.number(label)).collect();
        samples.extend(
            rows.pairs().map(|(from, to, ms)| (place[from as usize], place[to as usize], ms)),
        );
    }
    let (count, last) = (round.len(), round.remove(round.len() - 1));
    let name = format!("{} to {}", round[0].name, last.name);
    let measurements =
        Rows::collect(places.names, samples).map_err(|it| in_file(&name, it.to_string()))?;
    let mut notes = last.notes;
    notes.push(message!("joined {count} files of different senders into one measurement"));
    let worded_notes = notes.iter().map(Message::to_string).collect();
    Ok(Matrix { name, measurements, notes, worded_notes, ..last })
}

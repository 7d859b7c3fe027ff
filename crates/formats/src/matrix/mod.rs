//! Measured latencies: a square or triangular matrix, or a list of pairs.

mod body;
mod figure;
mod form;
mod grid;
mod margins;
mod pair_columns;
mod pairs;
mod places;
mod rounds;
mod square;
mod write;

use std::sync::Arc;

use tributary_model::wording::{count, counted};
use tributary_model::{History, MeasurementError, Measurements, Message, Rows, Setting, message};
use tributary_text::{ReadError, in_file, read_error};

pub(crate) use self::form::{Content, identify};
pub(crate) use self::pair_columns::{OWN_HEADER, WEAK, rank as pair_rank};
pub(crate) use self::write::place_names;
pub use self::write::write_measurements;
use crate::unpack::unread::unless_foreign;
use crate::{Context, ReadAs, TableOptions};

/// Measured latencies as they were read from a file.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub(crate) name: String,
    pub(crate) measurements: Measurements,
    /// Without labels, places are named from 0 and stand for a table's rows.
    pub(crate) has_labels: bool,
    /// Whether it was a list whose columns could be chosen.
    pub(crate) has_columns: bool,
    pub(crate) notes: Vec<Message>,
    pub(crate) worded_notes: Vec<String>,
    /// If it was made of several.
    pub(crate) history: Option<Arc<History>>,
}

/// The sending place, the receiving place, and the latency in milliseconds.
type Sample = (u32, u32, f64);

/// What a reader found.
struct Samples {
    measurements: Measurements,
    has_labels: bool,
    has_columns: bool,
    /// How many there were, before repeats were reduced.
    count: usize,
    /// How many zeros were taken as not measured.
    zeros: usize,
    /// Whether the file or the user named the unit.
    has_unit: bool,
}

impl Matrix {
    /// Reads a matrix or a list of pairs. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>, options: &TableOptions) -> Result<Self, ReadError> {
        let mut context = Context::new(name, options);
        let text = context.decode(bytes)?;
        unless_foreign(name, text, options.read_as.is_some(), options, |text| {
            if text.trim_start().starts_with(['{', '<', '['])
                && text.trim_end().ends_with(['}', '>', ']'])
            {
                let problem = "this is JSON or markup, not a latency matrix such as CSV";
                let others = "a list of pairs, RIPE Atlas results and fping's output are read too";
                return Err(in_file(name, format!("{problem}; {others}")));
            }
            let Content { form, text, .. } = identify(text, &context, false);
            Self::read(text, form, context)
        })
    }

    /// Reads a decoded file whose form is known.
    pub(crate) fn read(
        text: String,
        form: ReadAs,
        mut context: Context,
    ) -> Result<Self, ReadError> {
        let samples = match form {
            ReadAs::Pairs | ReadAs::Links => pairs::read(text, &mut context)?,
            ReadAs::Matrix => square::read(text, &mut context)?,
            ReadAs::Nodes => {
                let problem = "this is a node table, not a latency matrix or a list from,to,rtt";
                let remedy = message!("{0} matrix or {0} pairs says otherwise", Setting::ReadAs);
                return Err(in_file(context.name, message!("{problem}; {}", remedy)));
            }
        };
        let Context { name, mut notes, .. } = context;
        samples.note_doubts(&mut notes);
        if samples.count == 0 && samples.measurements.labels().nth(1).is_some() {
            let hint = message!("; if its zeros are real, say {}", Setting::RealZeros);
            let hint = if samples.zeros > 0 { hint } else { Message::default() };
            return Err(in_file(name, message!("no latency was measured{}", hint)));
        }
        let Samples { measurements, has_labels, has_columns, count: sample_count, .. } = samples;
        if measurements.pair_count() < sample_count {
            let (samples, pairs) =
                (count(sample_count), counted(measurements.pair_count(), "pair"));
            notes.push(message!("reduced {samples} measurements to the medians of {pairs}"));
        }
        let worded_notes = notes.iter().map(Message::to_string).collect();
        Ok(Self {
            name: name.to_owned(),
            measurements,
            has_labels,
            has_columns,
            notes,
            worded_notes,
            history: None,
        })
    }

    /// The latencies to plan on, from successive measurements with the oldest first.
    ///
    /// Each pair gets its last value, its mean, or the median of its last three or of all: whichever
    /// would have given the fastest routes on the measurements that followed.
    ///
    /// Successive files that have no sender in common are one measurement, as when each host has its own.
    pub fn of_history(slices: Vec<Self>) -> Result<Self, ReadError> {
        let mut slices = rounds::gather(slices)?;
        let Some(last) = slices.pop() else {
            return Err(read_error("a history needs a measurement"));
        };
        if slices.is_empty() {
            return Ok(last);
        }
        let size = |it: &Self| it.measurements.labels().count();
        if let Some(odd) = slices.iter().find(|it| {
            it.has_labels != last.has_labels || !it.has_labels && size(it) != size(&last)
        }) {
            let problem = format!(
                "its places cannot be matched with those of {}; give both labels, or the same rows",
                last.name
            );
            return Err(in_file(&odd.name, problem));
        }
        let name = format!("{} to {}", slices[0].name, last.name);
        let all: Vec<_> = slices.iter().chain([&last]).map(|it| &it.measurements).collect();
        let fail = |error: MeasurementError| in_file(&name, error.to_string());
        let history = History::new(&all).map_err(fail)?;
        let measurements = history.forecast(history.count()).map_err(fail)?;
        let (statistic, count) = (history.statistic(history.count()).words(), history.count());
        let mut notes = last.notes;
        notes.push(match count {
            2 => message!("took {statistic} of each pair's 2 measurements; a backtest needs three"),
            _ => message!(
                "of each pair's {count} measurements took {statistic}, which did best in a backtest"
            ),
        });
        let (worded_notes, history) =
            (notes.iter().map(Message::to_string).collect(), Some(Arc::new(history)));
        Ok(Self { name, measurements, notes, worded_notes, history, ..last })
    }

    /// The latencies, in milliseconds.
    pub fn measurements(&self) -> &Measurements {
        &self.measurements
    }

    /// Whether the file names its places. If not, they are numbered from 0.
    pub fn has_labels(&self) -> bool {
        self.has_labels
    }

    /// What the reader assumed, one sentence each.
    pub fn notes(&self) -> &[String] {
        &self.worded_notes
    }
}

impl From<Measurements> for Matrix {
    fn from(measurements: Measurements) -> Self {
        let (name, notes, worded_notes) = ("the matrix".into(), Vec::new(), Vec::new());
        Self {
            name,
            measurements,
            has_labels: true,
            has_columns: false,
            notes,
            worded_notes,
            history: None,
        }
    }
}

impl Samples {
    fn note_doubts(&self, notes: &mut Vec<Message>) {
        if self.zeros > 0 {
            let zeros = counted(self.zeros, "zero");
            notes
                .push(message!("took {zeros} as not measured; {} keeps zeros", Setting::RealZeros));
        }
        let rows = Rows::of(&self.measurements);
        let cells = (0..rows.labels.len() as u32).flat_map(|from| rows.row(from).1);
        let some = cells.step_by(1 + rows.cell_count() / 10_000).copied();
        let mut figures: Vec<f64> = some.filter(|ms| ms.is_normal()).collect();
        figures.sort_unstable_by(f64::total_cmp);
        let Some(median) = figures.get(figures.len() / 2).filter(|_| !self.has_unit) else {
            return;
        };
        let looks_like = |name: &str, unit: &str| {
            let remedy = message!("if so, say {} {unit}", Setting::Unit);
            message!(", but their median of {median} looks like {name}; {}", remedy)
        };
        let doubt = match median {
            ..1.0 => looks_like("seconds", "s"),
            5000.0.. => looks_like("microseconds", "us"),
            _ => message!("; {} changes that", Setting::Unit),
        };
        notes.push(message!("read the latencies as milliseconds{}", doubt));
    }
}

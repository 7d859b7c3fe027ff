//! The part of a step's rows that one instance owns.

use serde::{Deserialize, Serialize};

use crate::{Job, OperatorKind as Kind, Plan};

/// The values of a 32-bit hash from the first to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HashRange(pub u32, pub u32);

impl Default for HashRange {
    fn default() -> Self {
        Self(0, u32::MAX)
    }
}

impl HashRange {
    /// How many values a hash has.
    pub const VALUES: u64 = 1 << 32;

    /// Whether it has all values.
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it has this value.
    pub fn contains(self, hash: u32) -> bool {
        (self.0..=self.1).contains(&hash)
    }

    fn width(self) -> u64 {
        (u64::from(self.1) + 1).saturating_sub(self.0.into())
    }

    /// Its share of all values.
    pub fn share(self) -> f64 {
        self.width() as f64 / Self::VALUES as f64
    }
}

/// The rows that an instance takes of what its inputs emit. By default, all.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(default, deny_unknown_fields)]
pub struct Part {
    /// By the key of the next join or aggregation, which may be the instance's own.
    #[serde(skip_serializing_if = "HashRange::is_whole")]
    pub keys: HashRange,
    /// By chance. For a join, of its left input.
    #[serde(skip_serializing_if = "HashRange::is_whole")]
    pub rows: HashRange,
    /// The same of a join's right input.
    #[serde(skip_serializing_if = "HashRange::is_whole")]
    pub right_rows: HashRange,
}

impl Part {
    /// Whether it leaves nothing out.
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    fn ranges(self) -> [HashRange; 3] {
        [self.keys, self.rows, self.right_rows]
    }

    fn zip(self, other: Self, both: impl Fn(HashRange, HashRange) -> HashRange) -> Self {
        let [keys, rows, right_rows] =
            [0, 1, 2].map(|at| both(self.ranges()[at], other.ranges()[at]));
        Self { keys, rows, right_rows }
    }

    /// What both have.
    pub fn and(self, other: Self) -> Self {
        self.zip(other, |a, b| HashRange(a.0.max(b.0), a.1.min(b.1)))
    }

    /// How many combinations of the three hashes it has.
    pub(crate) fn volume(self) -> u128 {
        self.ranges().map(|it| u128::from(it.width())).iter().product()
    }

    /// Its share of a step's work, if keys are spread evenly.
    pub fn share(self) -> f64 {
        self.ranges().map(HashRange::share).iter().product()
    }

    /// What it takes of a join's left (0) or right (1) input.
    pub fn of_input(self, side: usize) -> Self {
        Self { keys: self.keys, rows: [self.rows, self.right_rows][side], ..Self::default() }
    }

    /// As in "12% of the keys". Empty if it is whole.
    pub fn describe(self, kind: Kind) -> String {
        let names = ["keys", if kind == Kind::Join { "left rows" } else { "rows" }, "right rows"];
        let cut = self.ranges().into_iter().zip(names).filter(|it| !it.0.is_whole());
        let words = cut.map(|(range, name)| {
            let percent = 100.0 * range.share();
            format!("{percent:.*}% of the {name}", usize::from(percent < 9.95))
        });
        words.collect::<Vec<_>>().join(" and ")
    }
}

/// Where a plan's streams are cut into parts.
pub struct Cuts<'a> {
    jobs: &'a [Job],
    plan: &'a Plan,
    /// The part of its step's rows that each operator emits. Empty if the plan has no parts.
    carried: Vec<Part>,
}

impl<'a> Cuts<'a> {
    /// The plan's roles must fit the jobs.
    pub fn of(jobs: &'a [Job], plan: &'a Plan) -> Self {
        let mut cuts = Self { jobs, plan, carried: Vec::new() };
        for operator in 0..if plan.has_parts() { plan.operators().len() } else { 0 } {
            let passes_on = !matches!(plan.role(operator).kind, Kind::Join | Kind::Aggregate);
            let inputs = plan.inputs(operator).iter().filter(|_| passes_on);
            let arriving =
                inputs.map(|&it| cuts.carried[it as usize].and(cuts.taken(operator, it as usize)));
            let hull = |a: Part, b| a.zip(b, |a, b| HashRange(a.0.min(b.0), a.1.max(b.1)));
            cuts.carried.push(arriving.reduce(hull).unwrap_or_default());
        }
        cuts
    }

    /// What an operator would take of an input that had all rows.
    pub(crate) fn taken(&self, reader: usize, input: usize) -> Part {
        let role = self.plan.role(reader);
        let duty = role.duties[0];
        let right = self.jobs[duty.job as usize].query.steps[duty.step as usize].inputs.get(1);
        let is_right =
            role.kind == Kind::Join && right.copied() == self.plan.role(input).step_in(duty.job);
        role.part.of_input(usize::from(is_right))
    }

    /// If an operator takes only some of what an input emits: the ranges that are narrower, and its share.
    #[inline]
    pub fn between(&self, input: usize, reader: usize) -> Option<(Part, f64)> {
        let carried = *self.carried.get(input)?;
        let passing = carried.and(self.taken(reader, input));
        let narrower =
            passing.zip(carried, |new, old| if new == old { HashRange::default() } else { new });
        (passing != carried)
            .then(|| (narrower, passing.share() / carried.share().max(f64::MIN_POSITIVE)))
    }

    /// The share of an input's rows that an operator takes.
    #[inline]
    pub fn share(&self, input: usize, reader: usize) -> f64 {
        self.between(input, reader).map_or(1.0, |it| it.1)
    }
}

//! The table of functions. The checker reads their signatures, the planner the size of an
//! aggregate's state, and the operators the name of DataFusion's function that computes each.

use super::DataType::{self, Float64, Int64, Timestamp, UInt64, VarSized};

/// A function of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Function {
    Abs,
    Ceil,
    Floor,
    /// With halves away from zero.
    Round,
    Sqrt,
    Exp,
    Ln,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Radians,
    Degrees,
    Atan2,
    Pow,
    /// The smallest operand that is not NULL.
    Least,
    /// The largest operand that is not NULL.
    Greatest,
    /// The first operand that is not NULL.
    Coalesce,
    Concat,
    Lower,
    Upper,
    /// In characters.
    Length,
    DatePart,
    DateTrunc,
    /// The timestamp that shows in UTC what a zone's clocks show at the given one.
    Timezone,
    Strftime,
    /// Reads text in a format.
    ToTimestamp,
}

/// What a function takes in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A value of any type.
    Any,
    /// A number, which keeps its type.
    Number,
    /// A number, as the 64-bit type of its kind.
    Wide,
    /// A number, as a `FLOAT64`.
    Float,
    /// Text.
    Text,
    /// A `TIMESTAMP`, or an integer of milliseconds.
    Time,
    /// One or more values, as the type that they share.
    Alike,
    /// One or more values, each as its text.
    Texts,
    /// A constant among [`TIME_PARTS`].
    TimePart,
    /// A constant among [`TIME_UNITS`].
    TimeUnit,
    /// The name of a time zone, as a constant. As the last parameter it is UTC if left out.
    Zone,
    /// A constant `strftime` format that spells times.
    Format,
    /// A constant `strftime` format that reads times.
    Pattern,
    /// A constant from 0 to 1.
    Fraction,
}

/// The fields of a time.
pub const TIME_PARTS: [&str; 12] = [
    "year", "isoyear", "quarter", "month", "week", "day", "doy", "dow", "isodow", "hour", "minute",
    "second",
];
/// What a time can be cut down to.
pub const TIME_UNITS: [&str; 8] =
    ["year", "quarter", "month", "week", "day", "hour", "minute", "second"];

/// A row of the table.
#[derive(Clone, Copy, Debug)]
pub struct Signature<E> {
    /// In capitals: its own, and then its other names.
    pub names: &'static [&'static str],
    /// What it takes.
    pub parameters: &'static [Parameter],
    /// The type of its result, unless that is its first argument's.
    pub result: Option<DataType>,
    /// How it is computed.
    pub engine: E,
}

/// DataFusion's function of this name. None where that one would fail on some value, or has
/// another meaning, so that the operators have a kernel of their own.
pub type Binding = Option<&'static str>;

/// An aggregate function. All skip NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Statistic {
    Count,
    Sum,
    Min,
    Max,
    Avg,
    Median,
    /// Of a sample, as is `Variance`.
    Stddev,
    StddevPop,
    Variance,
    VarPop,
    ApproxPercentile,
    ApproxCountDistinct,
    CountDistinct,
    /// By the window's time. Of values with the same time, the least.
    First,
    /// By the window's time. Of values with the same time, the greatest.
    Last,
}

/// What an aggregate keeps for a group, and sends when it is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// A count.
    Count,
    /// A value of the argument's type, which DataFusion's aggregate of this name folds.
    Fold(&'static str),
    /// A sum and a count.
    Mean,
    /// DataFusion's count, mean and sum of squared deviations.
    Moments,
    /// A time, and the value of that time.
    Timed,
    /// A DDSketch.
    Quantiles,
    /// A HyperLogLog.
    Cardinality,
    /// Each different value.
    Set,
    /// All values, so the aggregate is not split.
    Values,
}

impl State {
    /// Whether it grows with the values that it has seen.
    pub fn grows(self) -> bool {
        matches!(self, Self::Quantiles | Self::Cardinality | Self::Set)
    }

    /// Its bytes on the wire after so many different values of a type; nothing if it is never sent.
    /// The operators' tests hold these figures to the real sizes.
    pub fn bytes(self, argument: DataType, values: f64) -> Option<f64> {
        let value = f64::from(argument.bytes());
        Some(match self {
            Self::Count => 8.0,
            Self::Fold(_) => value,
            Self::Mean => 16.0,
            Self::Moments => 24.0,
            Self::Timed => 8.0 + value,
            // A bucket is 1% wide, so 460 hold values that lie within a factor of 100.
            Self::Quantiles => 48.0 + 2.2 * values.min(460.0),
            Self::Cardinality => (12.0 + 4.0 * values).min(16_424.0),
            Self::Set => 1.0 + (value + 1.0) * values,
            Self::Values => return None,
        })
    }
}

const fn row<E>(
    names: &'static [&'static str],
    parameters: &'static [Parameter],
    result: Option<DataType>,
    engine: E,
) -> Signature<E> {
    Signature { names, parameters, result, engine }
}

impl Function {
    /// Each, in the order of the variants.
    #[rustfmt::skip]
    pub const TABLE: [(Self, Signature<Binding>); 31] = {
        use Parameter::*;
        [
            (Self::Abs,         row(&["ABS"], &[Number], None, None)),
            (Self::Ceil,        row(&["CEIL", "CEILING"], &[Number], None, Some("ceil"))),
            (Self::Floor,       row(&["FLOOR"], &[Number], None, Some("floor"))),
            (Self::Round,       row(&["ROUND"], &[Number], None, None)),
            (Self::Sqrt,        row(&["SQRT"], &[Float], None, None)),
            (Self::Exp,         row(&["EXP"], &[Float], None, Some("exp"))),
            (Self::Ln,          row(&["LN"], &[Float], None, Some("ln"))),
            (Self::Log2,        row(&["LOG2"], &[Float], None, Some("log2"))),
            (Self::Log10,       row(&["LOG10"], &[Float], None, Some("log10"))),
            (Self::Sin,         row(&["SIN"], &[Float], None, Some("sin"))),
            (Self::Cos,         row(&["COS"], &[Float], None, Some("cos"))),
            (Self::Tan,         row(&["TAN"], &[Float], None, Some("tan"))),
            (Self::Asin,        row(&["ASIN"], &[Float], None, Some("asin"))),
            (Self::Acos,        row(&["ACOS"], &[Float], None, Some("acos"))),
            (Self::Atan,        row(&["ATAN"], &[Float], None, Some("atan"))),
            (Self::Radians,     row(&["RADIANS"], &[Float], None, Some("radians"))),
            (Self::Degrees,     row(&["DEGREES"], &[Float], None, Some("degrees"))),
            (Self::Atan2,       row(&["ATAN2"], &[Float, Float], None, Some("atan2"))),
            (Self::Pow,         row(&["POW", "POWER"], &[Float, Float], None, None)),
            (Self::Least,       row(&["LEAST"], &[Alike], None, None)),
            (Self::Greatest,    row(&["GREATEST"], &[Alike], None, None)),
            (Self::Coalesce,    row(&["COALESCE", "IFNULL"], &[Alike], None, None)),
            (Self::Concat,      row(&["CONCAT"], &[Texts], None, None)),
            (Self::Lower,       row(&["LOWER"], &[Text], None, Some("lower"))),
            (Self::Upper,       row(&["UPPER"], &[Text], None, Some("upper"))),
            (Self::Length,      row(&["LENGTH", "CHAR_LENGTH"], &[Text], Some(Int64), Some("character_length"))),
            (Self::DatePart,    row(&["DATE_PART"], &[TimePart, Time], Some(Int64), Some("date_part"))),
            (Self::DateTrunc,   row(&["DATE_TRUNC"], &[TimeUnit, Time, Zone], Some(Timestamp), None)),
            (Self::Timezone,    row(&["TIMEZONE"], &[Zone, Time], Some(Timestamp), None)),
            (Self::Strftime,    row(&["STRFTIME", "TO_CHAR", "DATE_FORMAT"], &[Time, Format], Some(VarSized), Some("to_char"))),
            (Self::ToTimestamp, row(&["TO_TIMESTAMP", "STRPTIME"], &[Text, Pattern, Zone], Some(Timestamp), None)),
        ]
    };

    /// Its row of the table.
    pub fn signature(self) -> Signature<Binding> {
        Self::TABLE[self as usize].1
    }

    /// Its name, in capitals.
    pub fn name(self) -> &'static str {
        self.signature().names[0]
    }
}

impl Statistic {
    /// Each, in the order of the variants.
    #[rustfmt::skip]
    pub const TABLE: [(Self, Signature<State>); 15] = {
        use Parameter::*;
        [
            (Self::Count,               row(&["COUNT"], &[Any], Some(UInt64), State::Count)),
            (Self::Sum,                 row(&["SUM"], &[Wide], None, State::Fold("sum"))),
            (Self::Min,                 row(&["MIN"], &[Any], None, State::Fold("min"))),
            (Self::Max,                 row(&["MAX"], &[Any], None, State::Fold("max"))),
            (Self::Avg,                 row(&["AVG"], &[Float], None, State::Mean)),
            (Self::Median,              row(&["MEDIAN"], &[Float], None, State::Values)),
            (Self::Stddev,              row(&["STDDEV", "STDDEV_SAMP"], &[Float], Some(Float64), State::Moments)),
            (Self::StddevPop,           row(&["STDDEV_POP"], &[Float], Some(Float64), State::Moments)),
            (Self::Variance,            row(&["VARIANCE", "VAR_SAMP"], &[Float], Some(Float64), State::Moments)),
            (Self::VarPop,              row(&["VAR_POP"], &[Float], Some(Float64), State::Moments)),
            (Self::ApproxPercentile,    row(&["APPROX_PERCENTILE", "APPROX_PERCENTILE_CONT", "APPROX_QUANTILE"], &[Float, Fraction], None, State::Quantiles)),
            (Self::ApproxCountDistinct, row(&["APPROX_COUNT_DISTINCT", "APPROX_DISTINCT"], &[Any], Some(UInt64), State::Cardinality)),
            (Self::CountDistinct,       row(&["COUNT_DISTINCT"], &[Any], Some(UInt64), State::Set)),
            (Self::First,               row(&["FIRST"], &[Any], None, State::Timed)),
            (Self::Last,                row(&["LAST"], &[Any], None, State::Timed)),
        ]
    };

    /// Its row of the table.
    pub fn signature(self) -> Signature<State> {
        Self::TABLE[self as usize].1
    }

    /// Its name, in capitals.
    pub fn name(self) -> &'static str {
        self.signature().names[0]
    }

    /// What it keeps for a group.
    pub fn state(self) -> State {
        self.signature().engine
    }

    /// Whether it counts something, and so is 0 where the others are NULL.
    pub fn is_count(self) -> bool {
        self.signature().result == Some(UInt64)
    }
}

// A variant finds its row by its number.
const _: () = {
    let mut at = 0;
    while at < Function::TABLE.len() {
        assert!(Function::TABLE[at].0 as usize == at);
        assert!(at >= Statistic::TABLE.len() || Statistic::TABLE[at].0 as usize == at);
        at += 1;
    }
};

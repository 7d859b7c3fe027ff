//! The table of functions. The checker reads their signatures, the planner the size of an
//! aggregate's state, and the operators the name of DataFusion's function that computes each.

use super::DataType::{self, Float64, Int64, Timestamp, UInt64, VarSized};
use super::folds::Fold;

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

/// What an aggregate keeps for a group, and sends when it is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// A count.
    Count,
    /// A value of the argument's type, which DataFusion's aggregate of this name folds.
    Value(&'static str),
    /// A sum and a count.
    Mean,
    /// DataFusion's count, mean and sum of squared deviations.
    Moments,
    /// A few numbers, which plain functions update and merge.
    Numbers(&'static Fold),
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
            Self::Value(_) => value,
            Self::Mean => 16.0,
            Self::Moments => 24.0,
            Self::Numbers(fold) => 8.0 * fold.start.len() as f64,
            Self::Timed => 8.0 + value,
            // A bucket is 1% wide, so 460 hold values that lie within a factor of 100.
            Self::Quantiles => 48.0 + 2.2 * values.min(460.0),
            Self::Cardinality => (12.0 + 4.0 * values).min(16_424.0),
            Self::Set => 1.0 + (value + 1.0) * values,
            Self::Values => return None,
        })
    }
}

/// Declares an enum from its table. A row has the names, the parameters, the result and the engine.
macro_rules! table {
    ($(#[$about:meta])* $name:ident: $engine:ty {
        $($(#[$remark:meta])* $variant:ident($names:expr, $takes:expr, $result:expr, $how:expr),)+
    }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum $name { $($(#[$remark])* $variant),+ }

        impl $name {
            /// Each, in the order of the variants.
            pub const TABLE: &[(Self, Signature<$engine>)] = {
                use Parameter::*;
                &[$((Self::$variant, Signature { names: $names, parameters: $takes, result: $result, engine: $how })),+]
            };

            /// Its row of the table.
            pub fn signature(self) -> Signature<$engine> {
                Self::TABLE[self as usize].1
            }

            /// Its name, in capitals.
            pub fn name(self) -> &'static str {
                self.signature().names[0]
            }
        }
    };
}

table! {
    /// A function of one row.
    Function: Binding {
        Abs(&["ABS"], &[Number], None, None),
        Ceil(&["CEIL", "CEILING"], &[Number], None, Some("ceil")),
        Floor(&["FLOOR"], &[Number], None, Some("floor")),
        /// With halves away from zero.
        Round(&["ROUND"], &[Number], None, None),
        Sqrt(&["SQRT"], &[Float], None, None),
        Exp(&["EXP"], &[Float], None, Some("exp")),
        Ln(&["LN"], &[Float], None, Some("ln")),
        Log2(&["LOG2"], &[Float], None, Some("log2")),
        Log10(&["LOG10"], &[Float], None, Some("log10")),
        Sin(&["SIN"], &[Float], None, Some("sin")),
        Cos(&["COS"], &[Float], None, Some("cos")),
        Tan(&["TAN"], &[Float], None, Some("tan")),
        Asin(&["ASIN"], &[Float], None, Some("asin")),
        Acos(&["ACOS"], &[Float], None, Some("acos")),
        Atan(&["ATAN"], &[Float], None, Some("atan")),
        Radians(&["RADIANS"], &[Float], None, Some("radians")),
        Degrees(&["DEGREES"], &[Float], None, Some("degrees")),
        Atan2(&["ATAN2"], &[Float, Float], None, Some("atan2")),
        Pow(&["POW", "POWER"], &[Float, Float], None, None),
        /// The smallest operand that is not NULL.
        Least(&["LEAST"], &[Alike], None, None),
        /// The largest operand that is not NULL.
        Greatest(&["GREATEST"], &[Alike], None, None),
        /// The first operand that is not NULL.
        Coalesce(&["COALESCE", "IFNULL"], &[Alike], None, None),
        Concat(&["CONCAT"], &[Texts], None, None),
        Lower(&["LOWER"], &[Text], None, Some("lower")),
        Upper(&["UPPER"], &[Text], None, Some("upper")),
        /// In characters.
        Length(&["LENGTH", "CHAR_LENGTH"], &[Text], Some(Int64), Some("character_length")),
        DatePart(&["DATE_PART"], &[TimePart, Time], Some(Int64), Some("date_part")),
        DateTrunc(&["DATE_TRUNC"], &[TimeUnit, Time, Zone], Some(Timestamp), None),
        /// The timestamp that shows in UTC what a zone's clocks show at the given one.
        Timezone(&["TIMEZONE"], &[Zone, Time], Some(Timestamp), None),
        Strftime(&["STRFTIME", "TO_CHAR", "DATE_FORMAT"], &[Time, Format], Some(VarSized), Some("to_char")),
        /// Reads text in a format.
        ToTimestamp(&["TO_TIMESTAMP", "STRPTIME"], &[Text, Pattern, Zone], Some(Timestamp), None),
    }
}

table! {
    /// An aggregate function. All skip NULL.
    Statistic: State {
        Count(&["COUNT"], &[Any], Some(UInt64), State::Count),
        Sum(&["SUM"], &[Wide], None, State::Value("sum")),
        Min(&["MIN"], &[Any], None, State::Value("min")),
        Max(&["MAX"], &[Any], None, State::Value("max")),
        Avg(&["AVG"], &[Float], None, State::Mean),
        Median(&["MEDIAN"], &[Float], None, State::Values),
        /// Of a sample, as is `Variance`.
        Stddev(&["STDDEV", "STDDEV_SAMP"], &[Float], Some(Float64), State::Moments),
        StddevPop(&["STDDEV_POP"], &[Float], Some(Float64), State::Moments),
        Variance(&["VARIANCE", "VAR_SAMP"], &[Float], Some(Float64), State::Moments),
        VarPop(&["VAR_POP"], &[Float], Some(Float64), State::Moments),
        ApproxPercentile(&["APPROX_PERCENTILE", "APPROX_PERCENTILE_CONT", "APPROX_QUANTILE"], &[Float, Fraction], None, State::Quantiles),
        ApproxCountDistinct(&["APPROX_COUNT_DISTINCT", "APPROX_DISTINCT"], &[Any], Some(UInt64), State::Cardinality),
        CountDistinct(&["COUNT_DISTINCT"], &[Any], Some(UInt64), State::Set),
        /// By the window's time. Of values with the same time, the least.
        First(&["FIRST"], &[Any], None, State::Timed),
        /// By the window's time. Of values with the same time, the greatest.
        Last(&["LAST"], &[Any], None, State::Timed),
        Rms(&["RMS"], &[Float], Some(Float64), State::Numbers(&super::folds::rms::FOLD)),
    }
}

impl Statistic {
    /// What it keeps for a group.
    pub fn state(self) -> State {
        self.signature().engine
    }

    /// Whether it counts something, and so is 0 where the others are NULL.
    pub fn is_count(self) -> bool {
        self.signature().result == Some(UInt64)
    }
}

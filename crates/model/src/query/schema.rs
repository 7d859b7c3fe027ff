//! Columns and their types.

use std::ops::RangeInclusive;

/// The type of a column, by NebulaStream's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DataType {
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float32,
    Float64,
    Boolean,
    Char,
    VarSized,
    /// An instant, to the millisecond.
    Timestamp,
}

impl DataType {
    /// Every type, with its name and the bytes that a value is taken to need.
    const TABLE: [(Self, &str, u32); 14] = [
        (Self::Int8, "INT8", 1),
        (Self::Int16, "INT16", 2),
        (Self::Int32, "INT32", 4),
        (Self::Int64, "INT64", 8),
        (Self::UInt8, "UINT8", 1),
        (Self::UInt16, "UINT16", 2),
        (Self::UInt32, "UINT32", 4),
        (Self::UInt64, "UINT64", 8),
        (Self::Float32, "FLOAT32", 4),
        (Self::Float64, "FLOAT64", 8),
        (Self::Boolean, "BOOLEAN", 1),
        (Self::Char, "CHAR", 1),
        (Self::VarSized, "VARSIZED", 32),
        (Self::Timestamp, "TIMESTAMP", 8),
    ];

    /// The names of all types.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::TABLE.iter().map(|entry| entry.1)
    }

    /// The type with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::TABLE.iter().find(|entry| entry.1.eq_ignore_ascii_case(name)).map(|entry| entry.0)
    }

    /// Its name, in capitals.
    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    /// The bytes of a value; an assumption for text.
    pub fn bytes(self) -> u32 {
        Self::TABLE[self as usize].2
    }

    /// The values of an integer type; nothing for any other.
    pub fn range(self) -> Option<RangeInclusive<i128>> {
        let bits = 8 * self.bytes();
        match self {
            Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64 => {
                Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1)
            }
            Self::UInt8 | Self::UInt16 | Self::UInt32 | Self::UInt64 => Some(0..=(1 << bits) - 1),
            _ => None,
        }
    }

    /// Whether it is one of the eight integer types.
    pub fn is_integer(self) -> bool {
        self.range().is_some()
    }

    /// Whether it is an integer type without negative values.
    pub fn is_unsigned(self) -> bool {
        self.range().is_some_and(|range| *range.start() == 0)
    }

    /// Whether it is `FLOAT32` or `FLOAT64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float32 | Self::Float64)
    }

    /// Whether it is an integer or a float.
    pub fn is_number(self) -> bool {
        self.is_integer() || self.is_float()
    }

    /// Whether it is `CHAR` or `VARSIZED`.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Char | Self::VarSized)
    }

    /// Whether a window can go by it: a `TIMESTAMP`, or an integer of milliseconds.
    pub fn is_time(self) -> bool {
        self == Self::Timestamp || self.is_integer()
    }

    /// Whether every value of this type has a counterpart in `other`, if only a rounded one.
    pub fn fits_in(self, other: Self) -> bool {
        if let (Some(own), Some(other)) = (self.range(), other.range()) {
            return other.contains(own.start()) && other.contains(own.end());
        }
        self == other
            || other == Self::VarSized
            || (self.is_number() && (other.is_float() || other == Self::Boolean))
            || (self == Self::Timestamp && matches!(other, Self::Int64 | Self::Float64))
            || (self == Self::Boolean && other.is_number())
    }
}

/// A column of a stream, or of what an operator emits.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// As it was written. Names match in any letter case.
    pub name: String,
    /// Its type.
    pub data_type: DataType,
    /// Whether it can be NULL.
    pub nullable: bool,
    /// How many values it takes, if that is known; at least 1.
    pub distinct: Option<f64>,
}

//! Enums that users write by name.

/// A name that is not one of an enum's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnknownName(String);

/// The error for a name of a `what` that is none of the `known` ones.
pub fn unknown_name(what: &str, name: &str, known: &[&str]) -> UnknownName {
    UnknownName(format!("there is no {what} {name:?}; choose from {}", known.join(", ")))
}

/// Gives an enum `ALL`, `name`, `Display` and `FromStr` from one list.
#[macro_export]
macro_rules! named {
    ($type:ident, $what:literal: $($variant:ident = $name:literal),+ $(,)?) => {
        impl $type {
            /// Every value. Later releases may add more.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::UnknownName;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                let known = Self::ALL.iter().find(|value| value.name().eq_ignore_ascii_case(name));
                known.copied().ok_or_else(|| $crate::unknown_name($what, name, &[$($name),+]))
            }
        }
    };
}

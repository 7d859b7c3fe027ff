//! The setters of the library's option types.

/// Declares a builder's setters, each of which has its field's name. `Some(T)` is for an optional field.
#[macro_export]
macro_rules! setters {
    () => {};
    ($(#[$about:meta])* $field:ident: Some($type:ty), $($rest:tt)*) => {
        $(#[$about])*
        #[must_use]
        pub fn $field(self, $field: $type) -> Self {
            Self { $field: Some($field), ..self }
        }
        $crate::setters!($($rest)*);
    };
    ($(#[$about:meta])* $field:ident: $type:ty, $($rest:tt)*) => {
        $(#[$about])*
        #[must_use]
        pub fn $field(self, $field: $type) -> Self {
            Self { $field, ..self }
        }
        $crate::setters!($($rest)*);
    };
}

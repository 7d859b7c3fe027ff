//! The keys of an objective and of rules, which requests and policies have in common.

/// Declares a struct with those keys after its own. Serde cannot flatten them into one that refuses unknown keys.
macro_rules! with_requirements {
    ($(#[$about:meta])* $visibility:vis struct $name:ident { $($own:tt)* }) => {
        $(#[$about])*
        $visibility struct $name {
            $($own)*
            /// What is to be least; latency by default.
            pub objective: Option<tributary_model::Objective>,
            /// The mean latency that another objective may add; 1% of the mean direct latency by default.
            pub within_ms: Option<f64>,
            /// For the price of a tree's traffic, the bytes a second in one unit of load; 100 by default.
            pub row_bytes: Option<f64>,
            /// Between nodes that differ in this column, only what is merged from two or more sources may travel.
            pub keep_raw_within: Option<String>,
            /// The largest share of the sources that one aggregator may have behind it.
            pub max_share: Option<f64>,
            /// Whether each child of a tree's aggregator has a second parent.
            pub backup: Option<bool>,
            /// A node's two parents differ in this column.
            pub failure_domain: Option<String>,
        }

        #[allow(dead_code, clippy::needless_update, reason = "a struct uses one of the two, and may have no keys of its own")]
        impl $name {
            pub(crate) fn requirements(&self) -> tributary_model::Requirements {
                let mut all = tributary_model::Requirements::new().backup(self.backup == Some(true));
                (all.objective, all.within_ms, all.row_bytes, all.max_share) = (self.objective, self.within_ms, self.row_bytes, self.max_share);
                all.keep_raw_within = self.keep_raw_within.as_deref().map(Into::into);
                all.failure_domain = self.failure_domain.as_deref().map(Into::into);
                all
            }

            /// The same, with this objective and these rules.
            #[must_use]
            $visibility fn requiring(self, all: tributary_model::Requirements) -> Self {
                let tributary_model::Requirements { objective, within_ms, row_bytes, max_share, .. } = all;
                let [keep_raw_within, failure_domain] = [all.keep_raw_within, all.failure_domain].map(|it| it.map(String::from));
                let backup = all.backup.then_some(true);
                Self { objective, within_ms, row_bytes, keep_raw_within, max_share, backup, failure_domain, ..self }
            }
        }
    };
}
pub(crate) use with_requirements;

//! Where a query's rows come from and go to. Internal to Tributary.

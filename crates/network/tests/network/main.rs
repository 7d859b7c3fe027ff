//! Changes and coordinates.

mod changes;
mod coordinates;
mod size;
mod truth;

//! Union-find.

/// Disjoint sets of numbers, each known by its lowest.
pub(crate) struct Groups(Vec<u32>);

impl Groups {
    pub(crate) fn new(numbers: usize) -> Self {
        Self((0..numbers as u32).collect())
    }

    pub(crate) fn first(&mut self, mut number: u32) -> u32 {
        while self.0[number as usize] != number {
            self.0[number as usize] = self.0[self.0[number as usize] as usize];
            number = self.0[number as usize];
        }
        number
    }

    /// Returns whether the two were apart.
    pub(crate) fn join(&mut self, ends: [u32; 2]) -> bool {
        let [a, b] = ends.map(|end| self.first(end));
        self.0[a.max(b) as usize] = a.min(b);
        a != b
    }
}

//! Union-find.

/// Disjoint sets of numbers, each known by its lowest.
pub struct Groups(Vec<u32>);

impl Groups {
    /// Puts each number into a set of its own.
    pub fn new(numbers: usize) -> Self {
        Self((0..numbers as u32).collect())
    }

    /// The number that stands for a number's set.
    #[inline]
    pub fn first(&mut self, mut number: u32) -> u32 {
        while self.0[number as usize] != number {
            self.0[number as usize] = self.0[self.0[number as usize] as usize];
            number = self.0[number as usize];
        }
        number
    }

    /// Returns whether the two were apart.
    #[inline]
    pub fn join(&mut self, ends: [u32; 2]) -> bool {
        let [a, b] = ends.map(|end| self.first(end));
        self.0[a.max(b) as usize] = a.min(b);
        a != b
    }
}

//! Union-find.

/// Disjoint sets of numbers, each known by its lowest.
pub struct Groups {
    parents: Vec<u32>,
    count: usize,
}

impl Groups {
    /// Puts each number into a set of its own.
    pub fn new(numbers: usize) -> Self {
        Self { parents: (0..numbers as u32).collect(), count: numbers }
    }

    /// The number that stands for a number's set.
    #[inline]
    pub fn first(&mut self, mut number: u32) -> u32 {
        while self.parents[number as usize] != number {
            self.parents[number as usize] = self.parents[self.parents[number as usize] as usize];
            number = self.parents[number as usize];
        }
        number
    }

    /// Returns whether the two were apart.
    #[inline]
    pub fn join(&mut self, ends: [u32; 2]) -> bool {
        if self.count == 1 {
            return false;
        }
        let [a, b] = ends.map(|end| self.first(end));
        self.parents[a.max(b) as usize] = a.min(b);
        self.count -= usize::from(a != b);
        a != b
    }
}

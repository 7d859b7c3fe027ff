//! Finds the nearest entry of a [`BoxTree`] that still has room, while rooms change.

use super::box_tree::{BoxTree, Origin};

pub(super) struct Vacancies<'a> {
    tree: &'a BoxTree,
    room: Vec<u32>,
    /// The most room in each cell.
    most_room: Vec<u32>,
}

impl<'a> Vacancies<'a> {
    /// `room` has one value per entry.
    pub(super) fn new(tree: &'a BoxTree, room: Vec<u32>) -> Self {
        Self { tree, most_room: tree.summarise(|entry| room[entry], u32::max), room }
    }

    pub(super) fn room(&self, entry: usize) -> u32 {
        self.room[entry]
    }

    pub(super) fn set_room(&mut self, entry: usize, room: u32) {
        self.room[entry] = room;
        let mut cell = self.tree.leaf_of(entry);
        let mut most = self.room[self.tree.entries(cell)].iter().copied().fold(0, u32::max);
        while cell > 0 && std::mem::replace(&mut self.most_room[cell], most) != most {
            most = most.max(self.most_room[cell ^ 1]);
            cell /= 2;
        }
    }

    /// The entry of least `latency` among those with at least `need` room.
    pub(super) fn nearest(
        &self,
        origin: &Origin,
        need: u32,
        latency: impl Fn(usize) -> f32,
    ) -> Option<usize> {
        let latency = |entry| if self.room[entry] >= need { latency(entry) } else { f32::INFINITY };
        let open = |cell: usize| self.most_room[cell] >= need;
        self.tree.nearest(origin, f32::INFINITY, open, latency).map(|(_, entry)| entry)
    }
}

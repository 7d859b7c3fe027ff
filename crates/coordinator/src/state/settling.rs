//! Puts the queries on a changed network. Only those that the change reaches are looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::network_log::MOST_SEARCHED;
use super::placing::PlacementContext;
use super::{
    Entry, Network, NetworkLog, Placed, Reach, Reservations, SavedGroup, SavedQuery, State,
};
use crate::error::{Code, Result};

impl Reach {
    fn touches(&self, placed: &Placed) -> bool {
        let Self::Local(keys, streams) = self else { return true };
        keys.iter().any(|&key| placed.network.position_of(key).is_some())
            || placed.streams().any(|stream| streams.contains(&stream))
    }

    /// Whether a plan receives nothing on the nodes that have changed.
    fn spares_hosts_of(&self, placed: &Placed) -> bool {
        matches!(self, Self::Local(keys, _) if keys.iter().all(|&key| placed.reservation.load.get(key) == 0.0))
    }
}

/// Of the queries that wait, so many of the oldest get a remedy with an amount. Other writes wait for those tries.
const MOST_ADVISED: usize = 3;

/// What follows if a change leaves a running query no placement.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnLoss {
    Wait,
    /// The change is refused at once. The state is then half changed, and must be dropped.
    Refuse,
}

impl State {
    /// Frees what the queries within a change's reach have reserved, and [settles](Self::settle) them.
    pub(crate) fn move_to(&mut self, change: (NetworkLog, Reach)) -> Result<Vec<u64>> {
        self.move_or(OnLoss::Wait, change)
    }

    pub(crate) fn move_or(
        &mut self,
        on_loss: OnLoss,
        (log, reach): (NetworkLog, Reach),
    ) -> Result<Vec<u64>> {
        let is_reached =
            |entry: &Entry| entry.standing.as_ref().map_or(true, |it| reach.touches(it));
        let mut groups = BTreeMap::new();
        for (id, group) in self.groups.clone() {
            let mut members = group.members.iter().flatten().filter_map(|id| self.queries.get(id));
            if reach.touches(&group.placed) || members.any(|it| is_reached(it)) {
                groups.insert(
                    id,
                    SavedGroup { members: group.members.clone(), plan: group.placed.saved()? },
                );
                self.set_group(id, None);
            }
        }
        let (mut saved, mut minor) = (Vec::new(), BTreeSet::new());
        for entry in self.queries.clone().values() {
            if is_reached(entry) || entry.group.is_some_and(|it| groups.contains_key(&it)) {
                self.booked(entry)
                    .inspect(|it| Arc::make_mut(&mut self.reserved).free(&it.reservation));
                minor.extend(
                    entry
                        .standing
                        .as_ref()
                        .is_ok_and(|it| reach.spares_hosts_of(it))
                        .then_some(entry.id),
                );
                saved.push(entry.saved()?);
            }
        }
        minor.retain(|_| log.size.nodes > MOST_SEARCHED);
        self.settle(log, saved, &groups, &minor, on_loss)
    }

    /// Puts queries that reserve nothing on a network. Every plan that still holds stays as it is; then the others
    /// are repaired around those; and last come the queries that were waiting, the oldest first. The `minor` ones
    /// are repaired among their own nodes, if that will do.
    ///
    /// Returns the ids of those that were repaired or reinforced, have to wait now, or resumed.
    pub(crate) fn settle(
        &mut self,
        log: NetworkLog,
        saved: Vec<SavedQuery>,
        groups: &BTreeMap<u64, SavedGroup>,
        minor: &BTreeSet<u64>,
        on_loss: OnLoss,
    ) -> Result<Vec<u64>> {
        let (log, size) = (Arc::new(log), self.log.as_ref().map(|it| it.size));
        let has_grown = size.is_some_and(|it| {
            log.size.live_nodes > it.live_nodes || log.size.live_links > it.live_links
        });
        self.log = Some(log.clone());
        self.topology_revision += 1;
        // What stays or is repaired as one: a query, or the members of a group. The oldest comes first.
        let (mut units, mut waiting) = (Vec::<(Option<u64>, Vec<SavedQuery>)>::new(), Vec::new());
        for mut query in saved {
            query.row.group.take_if(|_| self.finished.contains(&query.id));
            let group = query.row.group;
            match group.and_then(|_| units.iter_mut().find(|unit| unit.0 == group)) {
                _ if query.plan.is_none() => waiting.push((query.id, query.row.request, group)),
                Some(unit) => unit.1.push(query),
                None => units.push((group, vec![query])),
            }
        }
        let mut broken = Vec::new();
        for (group, queries) in units {
            let joint = group.and_then(|id| Some((id, groups.get(&id)?)));
            let plan =
                if group.is_some() { joint.map(|it| &it.1.plan) } else { queries[0].plan.as_ref() };
            let near = plan.map(|plan| log.for_plan(plan));
            let is_kept = near.as_ref().and_then(|near| match joint {
                Some(joint) => self.carry_group(joint, &queries, near, false).map(drop),
                None => self.keep(&queries[0], near),
            });
            if is_kept.is_none() {
                let near = near.filter(|_| queries.iter().all(|it| minor.contains(&it.id)));
                broken.push((joint, queries, near));
            }
        }
        let mut touched = Vec::new();
        for (joint, queries, near) in broken {
            let mut networks = near.iter().chain(std::iter::once_with(|| log.whole()));
            match joint.and_then(|joint| {
                networks.find_map(|on| self.carry_group(joint, &queries, on, true))
            }) {
                Some(changed) => touched.extend(changed),
                None => {
                    touched.extend(queries.iter().map(|query| query.id));
                    let near = near.as_ref().filter(|_| joint.is_none());
                    for query in queries {
                        let id = query.id;
                        self.repair(
                            query,
                            near,
                            on_loss == OnLoss::Wait && self.is_due_advice(id),
                        )?;
                        if on_loss == OnLoss::Refuse && self.queries[&id].standing.is_err() {
                            return Err(Code::NoPlacement
                                .because(format!("the query {id} would have to wait")));
                        }
                    }
                }
            }
        }
        touched.extend(self.resume(waiting));
        if has_grown {
            for entry in self.queries.values().cloned().collect::<Vec<_>>() {
                if self.reinforce(&entry)? && !touched.contains(&entry.id) {
                    touched.push(entry.id);
                }
            }
        }
        Ok(touched)
    }

    pub(super) fn is_due_advice(&self, id: u64) -> bool {
        let older = self.queries.range(..id).map(|(_, entry)| entry);
        older.filter(|it| it.standing.is_err()).nth(MOST_ADVISED - 1).is_none()
    }

    /// Enters a query that is in no group, if its plan still holds.
    fn keep(
        &mut self,
        SavedQuery { id, row, plan }: &SavedQuery,
        near: &Arc<Network>,
    ) -> Option<()> {
        let kept = self.context_for(*id, near).keep(&row.request, plan.as_ref()?)?;
        let standing =
            Ok(Arc::new(Placed { seconds: row.seconds, warnings: row.warnings.clone(), ..kept }));
        let (request, moves) = (row.request.clone(), row.moves.clone());
        self.enter(Entry { id: *id, request, standing, moves, group: None });
        Some(())
    }

    /// A repair may have cost a query its second copy. It is placed afresh if that survives more.
    fn reinforce(&mut self, entry: &Entry) -> Result<bool> {
        let Some(placed) = self.booked(entry) else { return Ok(false) };
        let Some(exposure @ 1..) = placed.exposure() else { return Ok(false) };
        let mut others = Reservations::clone(&self.reserved);
        others.free(&placed.reservation);
        let context = PlacementContext { reserved: &others, ..self.context()? };
        let fresh = context.place_query(&entry.request).ok();
        let is_safer = |fresh: &Placed| fresh.exposure() < Some(exposure);
        let Some(safer) = fresh.filter(is_safer) else { return Ok(false) };
        self.reserved = Arc::new(others);
        let (id, request) = (entry.id, entry.request.clone());
        self.enter(Entry { id, request, standing: Ok(Arc::new(safer)), moves: None, group: None });
        Ok(true)
    }
}

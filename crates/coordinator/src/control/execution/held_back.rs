//! What keeps a query's windows from closing.

use serde::{Deserialize, Serialize};
use tributary_protocol::HEARTBEAT;
use utoipa::ToSchema;

use super::{SourceFigures, SourceState};
use crate::control::{Control, Lowered};

/// A source whose watermark is behind the others', or a link of the plan that does not answer.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct HeldBack {
    /// The source's name. Null for a link.
    pub source: Option<String>,
    /// The source's node, or the link's sender.
    pub node: String,
    pub reason: String,
}

fn awaited(sources: &[SourceFigures]) -> impl Iterator<Item = &SourceFigures> {
    sources.iter().filter(|it| {
        it.watermark_ms.is_some() && !matches!(it.state, SourceState::Absent | SourceState::Ended)
    })
}

/// Of equals, one that has a reason.
pub(super) fn slowest(sources: &[SourceFigures]) -> Option<&SourceFigures> {
    awaited(sources).min_by_key(|it| (it.watermark_ms, it.reason.is_none()))
}

impl HeldBack {
    pub(super) fn of(plan: &Lowered, sources: &[SourceFigures], control: &Control) -> Option<Self> {
        if let Some(source) = sources.iter().find(|it| plan.awaited.contains(&it.name)) {
            let reason = source.reason.clone().unwrap_or_else(|| "its node has failed".into());
            return Some(Self {
                source: Some(source.name.clone()),
                node: source.node.clone(),
                reason,
            });
        }
        let is_silent = |(from, to): &&(String, String)| {
            let peer = control.roster.live(from).and_then(|sender| sender.peer(to));
            peer.is_some_and(|it| it.silent_ms > 2 * HEARTBEAT.as_millis() as u64)
        };
        if let Some((from, to)) = plan.links.keys().find(is_silent) {
            return Some(Self {
                source: None,
                node: from.clone(),
                reason: control.link_trouble(from, to),
            });
        }
        // One that follows the others is a moment behind them, and holds nothing back.
        let follows =
            |it: &SourceFigures| matches!(it.state, SourceState::Idle | SourceState::Lagging);
        let slowest =
            slowest(sources).filter(|it| !follows(it) || awaited(sources).all(follows))?;
        let behind_ms =
            awaited(sources).filter_map(|it| it.watermark_ms).max()? - slowest.watermark_ms?;
        let plain = match slowest.rows {
            0 => "it has had no row yet".to_owned(),
            _ => format!("its watermark is {} s behind the highest", behind_ms as f64 / 1000.0),
        };
        let reason = slowest.reason.clone().or((behind_ms > 0).then_some(plain))?;
        Some(Self { source: Some(slowest.name.clone()), node: slowest.node.clone(), reason })
    }
}

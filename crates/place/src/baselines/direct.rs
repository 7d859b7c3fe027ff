//! Direct transmission: the least latency on coordinates, and the most load on the sink.

use crate::links::OnLinks;
use crate::{Failure, NO_PARENT, Placed, Request};

/// Links every source straight to the sink, whatever its capacity.
pub fn direct(request: &Request) -> Result<Placed, Failure> {
    if let Some(links) = OnLinks::of(request) {
        return links.direct();
    }
    let sink = request.sink.index();
    let mut parents = vec![sink as u32; request.topology.node_count()];
    parents[sink] = NO_PARENT;
    Ok(super::placed(request, &parents))
}

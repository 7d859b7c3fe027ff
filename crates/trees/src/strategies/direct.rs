//! Direct transmission: the least latency on coordinates, and the most load on the sink.

use tributary_model::{Failure, Placed, Request};

use crate::NO_PARENT;

/// Links every source straight to the sink, whatever its capacity.
pub fn direct(request: &Request) -> Result<Placed, Failure> {
    let sink = request.sink.index();
    let mut parents = vec![sink as u32; request.topology.node_count()];
    parents[sink] = NO_PARENT;
    Ok(super::placed(request, &parents))
}

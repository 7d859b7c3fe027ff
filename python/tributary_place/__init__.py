"""Places the operators of stream queries across sensors, fog nodes and cloud servers.

    tree = tributary_place.place(frame, sink="sink")
    tree.links.to_pandas()              # node, parent, load
    tree.metrics["delta_ms"]["mean"]

Keywords have the names of the command's flags, and figures the keys of its `--json`.
"""

from ._calls import POLICIES, STRATEGIES, check, embed, generate, place, read
from ._compare import Comparison, compare
from ._errors import DeviceError, Error, InputError, Refused, TributaryWarning
from ._network import Embedding, Network
from ._results import LiveTree, Plan, Tree, Verdict
from ._table import Table

__all__ = [
    "POLICIES",
    "STRATEGIES",
    "Comparison",
    "DeviceError",
    "Embedding",
    "Error",
    "InputError",
    "LiveTree",
    "Network",
    "Plan",
    "Refused",
    "Table",
    "Tree",
    "TributaryWarning",
    "Verdict",
    "check",
    "compare",
    "embed",
    "generate",
    "place",
    "read",
]

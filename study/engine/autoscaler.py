"""What the cluster's autoscaler is doing.

Ray does not tell which kinds of node an autoscaler may add. The only way to learn whether it has a
kind is to ask for resources, and to watch whether a node is started for them.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from study.engine.private import autoscaler_v1_status, autoscaler_v2_status

HAND_STARTED = re.compile("node_[0-9a-f]{56}")
"""The older autoscaler's name for a kind of node, on a cluster that it only watches."""
RECENT_SECONDS = 10


@dataclass(frozen=True)
class Activity:
    starting: bool
    """Whether some node is on its way."""
    refused: frozenset[str] = frozenset()
    """The ids of the placement groups for which it has no room. The older one names none."""


def activity() -> Activity | None:
    """Nothing, if the cluster has no autoscaler."""
    if older := autoscaler_v1_status():
        return _of_v1(json.loads(older))
    if newer := autoscaler_v2_status():
        return _of_v2(newer)
    return None


def _of_v1(status: dict[str, Any]) -> Activity | None:
    report = status.get("autoscaler_report")
    if not report or any(map(HAND_STARTED.fullmatch, report["active_nodes"])):
        return None
    # A launch that fails at once is tried again in each round, and never shows as pending.
    attempts = report["node_availability_summary"]["node_availabilities"].values()
    trying = any(status["time"] - a["last_checked_timestamp"] < RECENT_SECONDS for a in attempts)
    return Activity(starting=bool(report["pending_nodes"] or report["pending_launches"] or trying))


def _of_v2(status: Any) -> Activity | None:
    # This autoscaler knows nodes by their instance ids, which those started by hand lack.
    if not any(node.instance_id for node in status.cluster_resource_state.node_states):
        return None
    state = status.autoscaling_state
    refused = state.infeasible_gang_resource_requests
    return Activity(
        starting=bool(state.pending_instances or state.pending_instance_requests),
        refused=frozenset(request.details.partition(":")[0] for request in refused),
    )

"""Ray's local fake provider of nodes, with some traits of a real one. The autoscaler imports it."""

import os

from ray.autoscaler._private.fake_multi_node.node_provider import FakeMultiNodeProvider
from ray.autoscaler.node_launch_exception import NodeLaunchException


class Provider(FakeMultiNodeProvider):
    def create_node_with_resources_and_labels(self, node_config, tags, count, resources, labels):
        if node_config.get("sold_out"):
            raise NodeLaunchException("quota", "The quota is used up", None)
        resources = resources | {"object_store_memory": 80_000_000}
        # A real node detects its kind of card, whether or not the autoscaler was told of it.
        if card := node_config.get("card"):
            resources[f"accelerator_type:{card}"] = 1
        super().create_node_with_resources_and_labels(node_config, tags, count, resources, labels)

    def non_terminated_nodes(self, tag_filters):
        # The older autoscaler learns only from its provider that a node has been taken back.
        if os.environ["RAY_enable_autoscaler_v2"] == "0":  # noqa: SIM112
            for name, entry in list(self._nodes.items()):
                if "node" in entry and "raylet" in dict(entry["node"].dead_processes()):
                    self.terminate_node(name)
        return super().non_terminated_nodes(tag_filters)

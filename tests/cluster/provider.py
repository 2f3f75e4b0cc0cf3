"""Ray's local fake provider of nodes, with two traits of a real one. The autoscaler imports it."""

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

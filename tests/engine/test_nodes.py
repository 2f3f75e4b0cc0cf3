"""The choice of devices, on described clusters."""

import pytest
import ray
from ray.core.generated.autoscaler_pb2 import ClusterConfig, NodeGroupConfig

from study.core.errors import UserError
from study.engine import nodes, probe
from study.settings.sections import Settings

CPU = {"CPU": 8}
T4 = {"CPU": 4, "GPU": 1, "accelerator_type:T4": 1}
A100 = {"CPU": 4, "GPU": 4, "accelerator_type:A100": 1}


@pytest.fixture
def survey(monkeypatch):
    def of(shapes, launchable=(), earlier=None, broken=(), **settings):
        alive = [
            {"Alive": True, "Resources": shape, "NodeManagerHostname": "node", "NodeID": number}
            for number, shape in enumerate(shapes)
        ]
        problems = {node["NodeID"]: "Too old." for node in alive if node["Resources"] in broken}
        monkeypatch.setattr(nodes, "_try_cards", lambda _: problems)
        groups = [NodeGroupConfig(resources=shape, max_count=most) for shape, most in launchable]
        config = ClusterConfig(node_group_configs=groups)
        monkeypatch.setattr(ray, "nodes", lambda: alive)
        monkeypatch.setattr(ray._private.state.state, "get_cluster_config", lambda: config)
        monkeypatch.setattr(nodes, "_refuse_mismatches", lambda _: None)
        placement = nodes.survey(Settings(**settings), False, earlier, lambda _: None)
        return placement.search_on_gpu, placement.device_kind

    return of


def test_finals_take_the_commonest_card_and_then_keep_to_it(survey):
    assert survey([CPU, T4, T4, A100]) == (True, "A100")
    assert survey([CPU, T4, A100], earlier="T4") == (True, "T4")
    assert survey([CPU, A100], device="cpu") == (False, "cpu")
    with pytest.raises(UserError, match="finals ran on T4"):
        survey([A100], earlier="T4")


def test_what_the_autoscaler_can_add_counts(survey):
    assert survey([{}], [(T4, 2)], device="cuda") == (True, "T4")
    with pytest.raises(UserError, match="needs a node with a usable GPU"):
        survey([CPU], [(T4, 0)], device="cuda")


def test_cards_that_fail_their_trial_do_not_count(survey):
    assert survey([T4, A100], broken=[A100]) == (True, "T4")
    assert survey([A100], [(A100, 3)], broken=[A100]) == (False, "cpu")


def test_the_probe_survives_a_crash():
    assert probe.card_problem("pass") is None
    assert "crashed with status 7" in probe.card_problem("import os; os._exit(7)")

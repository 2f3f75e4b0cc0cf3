"""The choice of devices, on described clusters."""

import pytest
import ray

from study.core.errors import UserError
from study.engine import nodes, probe
from study.engine.supply import Supply
from study.search.resources import WorkerResources
from study.settings.sections import Settings

CPU = {"CPU": 8}
T4 = {"CPU": 4, "GPU": 1, "accelerator_type:T4": 1}
A100 = {"CPU": 4, "GPU": 4, "accelerator_type:A100": 1}


@pytest.fixture
def survey(monkeypatch):
    def of(shapes, earlier=None, broken=(), **settings):
        alive = [
            {"Alive": True, "Resources": shape, "NodeManagerHostname": "node", "NodeID": number}
            for number, shape in enumerate(shapes)
        ]
        problems = {node["NodeID"]: "Too old." for node in alive if node["Resources"] in broken}
        monkeypatch.setattr(nodes, "_try_cards", lambda _: problems)
        monkeypatch.setattr(ray, "nodes", lambda: alive)
        placement = nodes.survey(Settings(**settings), True, earlier, lambda _: None)
        return placement.search_on_gpu, placement.device_kind

    return of


def test_finals_take_the_commonest_card_and_then_keep_to_it(survey):
    assert survey([CPU, T4, T4, A100]) == (True, "A100")
    assert survey([CPU, T4, A100], earlier="T4") == (True, "T4")
    assert survey([CPU, A100], device="cpu") == (False, "cpu")
    with pytest.raises(UserError, match="finals ran on T4"):
        survey([A100], earlier="T4")


def test_finals_name_their_card_once_the_cluster_has_shown_another(monkeypatch):
    alive = [{"Alive": True, "Resources": T4, "NodeID": "first"}]
    monkeypatch.setattr(ray, "nodes", lambda: alive)
    supply, final = Supply(cpus=2), WorkerResources(1, "T4")
    assert supply.suits(final, "first")
    assert supply.bundle(final) == {"CPU": 2, "GPU": 1}
    alive.append({"Alive": True, "Resources": A100, "NodeID": "second"})
    assert supply.suits(WorkerResources(0.25), "second")
    assert not supply.suits(final, "second")
    assert "accelerator_type:T4" in supply.bundle(final)
    assert supply.bundle(WorkerResources(0.25)) == {"CPU": 2, "GPU": 0.25}


def test_cards_that_fail_their_trial_do_not_count(survey):
    assert survey([T4, A100], broken=[A100]) == (True, "T4")
    assert survey([A100], broken=[A100]) == (False, "cpu")


def test_the_probe_survives_a_crash():
    assert probe.card_problem("pass") is None
    assert "crashed with status 7" in probe.card_problem("import os; os._exit(7)")

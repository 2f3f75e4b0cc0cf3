"""What is done without Optuna, or around it, gives what Optuna gives."""

import optuna
import pytest
from optuna.storages.journal import JournalFileBackend

from study.search import tpe
from study.search.sampler import Sampler
from study.search.spaces import parse_space
from study.store.files import derive_seed
from study.store.records import Trial
from study.store.writer import open_for_writing
from tests.fakes import drain
from tests.tiny import tiny_plan

CELL = tiny_plan(trials=12).manifest.cells[0]
SPACE = {
    "rate": {"low": 1e-4, "high": 0.1, "log": True},
    "share": {"low": 0.0, "high": 0.5},
    "blocks": {"low": 1, "high": 4},
    "trees": {"low": 20, "high": 300, "log": True},
    "kind": ["flat", "deep"],
    "depth": {"low": 1, "high": 9, "when": {"kind": "deep"}},
}


def ask(trial):
    trial.suggest_float("rate", 1e-4, 0.1, log=True)
    trial.suggest_float("share", 0, 0.5)
    trial.suggest_int("blocks", 1, 4)
    trial.suggest_int("trees", 20, 300, log=True)
    if trial.suggest_categorical("kind", ["flat", "deep"]) == "deep":
        trial.suggest_int("depth", 1, 9)
    return trial.params


def finished(number, settings):
    fields = {"cell": "", "trial": number, "number": number, "seed": 0, "status": "complete"}
    return Trial(**fields, settings=settings, objective=settings["share"])


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("kind", ["tpe", "random"])
def test_the_sampler_draws_what_an_optuna_study_draws(kind):
    ours, history = Sampler(CELL, parse_space(SPACE, ""), kind, 0), []
    theirs = optuna.create_study(direction="maximize")
    theirs.enqueue_trial(ours.suggest(0, history))
    for number in range(20):
        seed = derive_seed(0, CELL.slot, number)
        startup = ours.startup if kind == "tpe" else 100
        theirs.sampler = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=startup, multivariate=True, group=True
        )
        trial = theirs.ask()
        settings = ours.suggest(number, history)
        assert settings == ask(trial)
        theirs.tell(trial, settings["share"])
        history.append(finished(number, settings))


def test_one_fit_serves_several_trials_of_a_long_search(monkeypatch):
    space = parse_space(SPACE, "")
    blind, fits, sample = Sampler(CELL, space, "random", 0), [], tpe._ManyDraws.sample_relative
    history = [finished(number, blind.suggest(number, [])) for number in range(640)]

    def noting(sampler, study, *arguments):
        fits.append(len(study.trials))
        return sample(sampler, study, *arguments)

    monkeypatch.setattr(tpe._ManyDraws, "sample_relative", noting)
    sampler = Sampler(CELL, space, "tpe", 0)
    shares = [sampler.suggest(640 + index, history)["share"] for index in range(32)]
    assert len(fits) == 1
    assert fits[0] <= tpe.HISTORY
    assert len(set(shares)) == 32
    assert min(shares) > 0.3


def journal_of(folder):
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(folder / "optuna.journal")))
    return optuna.load_study(study_name="swdcnn-rf/signal", storage=storage).trials


@pytest.mark.parametrize("harm", [lambda text: text, lambda text: text[:-9], lambda text: text * 2])
def test_the_journal_has_each_stored_trial_once_after_a_resume(tmp_path, harm):
    plan = tiny_plan(architectures="swdcnn-rf", search_recipe=True, trials=8, epochs=18, finals=0)
    path = tmp_path / "optuna.journal"
    with open_for_writing(tmp_path, plan.manifest) as study:
        drain(study, plan, jobs=5)
    before = path.read_bytes()
    path.write_bytes(harm(before))
    with open_for_writing(tmp_path, plan.manifest) as study:
        drain(study, plan)
    assert path.read_bytes().startswith(before)
    for theirs, ours in zip(journal_of(tmp_path), study.trials, strict=True):
        assert theirs.params.keys() >= {"trees", "optimiser", "dropout"}
        assert theirs.params.items() <= ours.settings.items()
        assert theirs.intermediate_values == {p.epoch: p.objective for p in ours.curve}
        assert theirs.state.name.lower() == ours.status

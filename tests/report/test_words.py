import pytest

from study.analysis.intervals import Score
from study.report.formatting import interval
from study.report.methods import methods, uncertainty
from study.report.verdict import verdict
from study.report.warnings import warnings
from study.store.folder import Study
from study.store.tasks import Overlap
from tests.analysis.studies import make_study, report_of
from tests.tiny import ROOT


def test_the_verdict_names_the_leader_its_equal_and_the_cheaper_of_them(study):
    report = report_of(study)
    leader, equal = (row.name for row in report.on("DE")[:2])
    lead, rest = verdict(report, "DE")
    assert lead.startswith(f"{leader} leads with")
    assert rest.startswith(f"{equal} cannot be separated from it.")
    assert ("cheapest near the top is twin" if leader == "good" else "the least of") in rest
    assert "weak" not in rest
    assert "5 seeds only" in uncertainty(report)


def test_a_row_that_used_target_data_never_leads(tmp_path):
    report = report_of(make_study(tmp_path, {"good": 3, "weak": 1}, ["DE"], adabn=True))
    assert report.row("weak+adabn", "DE").score().value == 1
    lead, rest = verdict(report, "DE")
    assert lead.startswith("good leads") and "ahead of every other" in rest


def test_partial_shuffled_and_leaky_studies_are_tagged(tmp_path):
    study = make_study(tmp_path, {"a": 1}, ["DE"], protocol="random", stop_after=1)
    leak = Overlap(**study.manifest.tasks[0].audit[0].model_dump() | {"samples": 1})
    task = study.manifest.tasks[0].model_copy(update={"audit": (leak,)})
    study.manifest = study.manifest.model_copy(update={"tasks": (task,)})
    tags = [tag for tag, _ in warnings(report_of(study))]
    assert tags == ["Simulated", "Partial", "Optimistic", "Leaky"]


def test_the_methods_come_from_the_settings(tmp_path):
    options = {"window": 512, "trials": 3, "finals": 2, "sampler": "random", "noise": [7]}
    paragraph = methods(report_of(make_study(tmp_path, {"a": 1}, ["DE"], **options)))
    for phrase in ("512 samples", "3 trials", "2 fresh seeds", "random sampling", "7 dB", "load 0"):
        assert phrase in paragraph


@pytest.mark.parametrize(
    ("recordings", "bearings", "phrase"),
    [
        (4, 4, "share recordings, and so bearings"),
        (0, 4, "share bearings, but no recording"),
        (0, 0, "share no recording and no bearing"),
        (1, 0, "share no bearing. Some of their signals were recorded at the same time"),
    ],
)
def test_what_training_and_test_share_is_the_audits_word(recordings, bearings, phrase, study):
    report = report_of(study)
    counts = {"recordings": recordings, "bearings": bearings}
    audit = (report.task.audit[0].model_copy(update=counts),)
    report.task = report.task.model_copy(update={"audit": audit})
    assert phrase in methods(report)


def test_the_methods_claim_no_search_and_no_network_where_there_was_none():
    paragraph = methods(report_of(Study(ROOT / "tests/fixtures/format-1/loads")))
    assert "There was no search" in paragraph and "AdamW" not in paragraph


def test_an_interval_is_printed_rounded_outward():
    assert interval(Score(0.99955, 0.99951, 0.9996)) == "99.9\N{EN DASH}100.0"

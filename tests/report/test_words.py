from study.report import words
from study.report.results import Results
from study.store.tasks import Overlap
from tests.analysis.studies import make_study


def test_the_verdict_names_the_leader_its_equal_and_the_cheaper_of_them(study):
    results = Results(study)
    leader, equal = (entry.architecture for entry in results.on("DE")[:2])
    lead, rest = words.verdict(results, "DE")
    assert lead.startswith(f"{leader} leads with")
    assert rest.startswith(f"{equal} cannot be separated from it.")
    assert ("cheapest near the top is twin" if leader == "good" else "the least of") in rest
    assert "weak" not in rest
    assert "All three use bearings seen in training" in words.ranking(results)
    assert "5 seeds only" in words.uncertainty(results)


def test_a_row_that_used_target_data_never_leads(tmp_path):
    results = Results(make_study(tmp_path, {"good": 3, "weak": 1}, ["DE"], adabn=True))
    assert results.rows["weak+adabn", "DE"]["overall"] == 1
    lead, rest = words.verdict(results, "DE")
    assert lead.startswith("good leads") and "ahead of every other" in rest


def test_partial_shuffled_and_leaky_studies_are_tagged(tmp_path):
    study = make_study(tmp_path, {"a": 1}, ["DE"], protocol="random", stop_after=1)
    leak = Overlap(**study.manifest.audit[0].model_dump() | {"samples": 1})
    task = study.manifest.tasks[0].model_copy(update={"audit": (leak,)})
    study.manifest = study.manifest.model_copy(update={"tasks": (task,)})
    tags = [tag for tag, _ in words.warnings(Results(study))]
    assert tags == ["Simulated", "Partial", "Optimistic", "Leaky"]


def test_the_methods_come_from_the_settings(tmp_path):
    options = {"window": 512, "trials": 3, "finals": 2, "sampler": "random", "noise": [7]}
    methods = words.methods(Results(make_study(tmp_path, {"a": 1}, ["DE"], **options)))
    for phrase in ("512 samples", "3 trials", "2 fresh seeds", "random sampling", "7 dB", "load 0"):
        assert phrase in methods


def test_an_interval_is_printed_rounded_outward():
    assert words.interval({"a_low": 0.99951, "a_high": 0.9996}, "a") == "99.9\N{EN DASH}100.0"

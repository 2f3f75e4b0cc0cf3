"""The page of a running study."""

from study.refresh import running_page
from study.store.ownership import check_replaceable
from study.store.writer import open_for_writing
from tests.fakes import drain
from tests.tiny import tiny_plan, wait_for


def test_the_waiting_page_escapes_the_name_and_does_not_block_a_resume(tmp_path):
    with running_page(tmp_path, "<b>rig", has_results=False) as page:
        assert "<h1>&lt;b&gt;rig</h1>" in page.path.read_text()
        check_replaceable(tmp_path, ["report.html"])


def test_an_extended_study_shows_its_results_without_waiting_for_a_new_one(tmp_path):
    plan = tiny_plan(trials=2)
    with open_for_writing(tmp_path, plan.manifest) as study:
        plan.store_in(study)
        drain(study, plan, jobs=1)
        with running_page(tmp_path, "rig", has_results=True) as page:
            wait_for(lambda: "swdcnn" in page.path.read_text(encoding="utf-8"))
    assert page.path.exists()

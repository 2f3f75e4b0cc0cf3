"""The pages of running, stopped, extended, killed and failing studies, in Chromium."""

import shutil
import subprocess
import sys

from click.testing import CliRunner

from study.report.__main__ import main
from study.report.build import write_report
from study.store.folder import Study
from tests.report.reading import NEXT_FRAME, draw_everything, reasons, top_of
from tests.report.real import driver, train
from tests.tiny import ROOT


def rebuild(*arguments):
    run = CliRunner().invoke(main, ["--quick", *map(str, arguments)])
    assert run.exit_code == 0, run.output


def await_reload(page, duration="00:31"):
    """Let the page's own timer run out."""
    with page.expect_navigation(), page.expect_event("load"):
        page.clock.fast_forward(duration)
    page.wait_for_selector("body[data-ready]")


def test_a_page_without_trials_reloads_until_the_study_ends(rig, tmp_path, visit):
    with driver(rig, tmp_path) as (study, work):
        (tmp_path / "excerpts.npz").unlink()
        page = visit(write_report(study, quick=True), clock=True)
        assert "The first result is still to come" in page.inner_text(".progress")
        assert reasons(page)["cost"] == "No architecture has a test score on this sensor."
        assert "partial: 0 of 3 trials" in reasons(page)["recordings"]
        assert not {"nan", "NaN", "undefined", "None", "null"} & set(
            page.inner_text("body").split()
        )
        work()
        study.update(state="complete")
        write_report(study, quick=True)
    await_reload(page)
    assert page.locator(".progress").count() == 0
    assert "cost" in draw_everything(page)
    page.evaluate("window.isSamePage = true")
    page.clock.fast_forward("10:00")
    assert page.evaluate("window.isSamePage")


def test_the_reload_of_an_extended_study_keeps_the_readers_view(rig, trained, tmp_path, visit):
    folder = shutil.copytree(trained, tmp_path / "extended")
    with driver(rig, folder, trials=12) as (study, work):
        page = visit(write_report(study, quick=True), clock=True)
        assert "The last result came at" in page.inner_text(".progress")
        page.click("th[data-column=train_seconds] button")
        page.click(".failures summary")
        page.click("#trials th:has-text('trial') button")
        page.focus("#parallel .handle[aria-label^=kind]")
        page.keyboard.press("ArrowUp")
        chosen = page.locator("#trials tbody tr:not(:has-text('best'))").last
        chosen.click()
        command = page.inner_text("#replay pre")
        page.evaluate(NEXT_FRAME)
        page.clock.run_for(500)
        place = top_of(page, "#detail")
        work()
        write_report(study, quick=True)
        await_reload(page)
    sound = [trial.trial for trial in study.trials if trial.settings["kind"] == "sound"]
    assert page.inner_text("#matching") == f"{len(sound)} of 12"
    listed = page.locator("#trials tbody button").all_inner_texts()
    assert listed == [str(number) for number in sorted(sound, reverse=True)]
    assert page.inner_text("#replay pre") == command
    assert page.get_attribute("th[data-column=train_seconds]", "aria-sort") == "ascending"
    assert page.is_visible(".failures .traceback")
    assert abs(top_of(page, "#detail") - place) < 2 and page.evaluate("scrollY") > 1000


def test_a_killed_study_is_not_said_to_be_running(rig, tmp_path, visit):
    folder = tmp_path / "killed"
    command = [sys.executable, "-m", "tests.report.real", rig, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "waiting\n"
            rebuild(folder)
        finally:
            process.kill()
    page = visit(folder / "report.html", clock=True)
    last = max(trial.finished for trial in Study(folder).trials)
    time = page.evaluate("t => new Date(1000 * t).toLocaleTimeString()", last)
    assert time in page.inner_text(".progress")
    assert "reloads itself" in page.inner_text(".progress")
    await_reload(page, "11:00")
    assert "may have stopped" in page.inner_text(".progress")
    assert "is still running" not in page.inner_text("body")

    def files():
        return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}

    before = files()
    rebuild(folder, "--out", tmp_path / "rebuilt")
    assert files() == before
    page = visit(tmp_path / "rebuilt" / "report.html")
    assert page.inner_text(".progress").startswith("The study has stopped.")
    assert time in page.inner_text(".progress")


def test_a_stopped_study_gives_true_reasons_for_empty_figures(rig, tmp_path, visit):
    page = visit(train(rig, tmp_path, jobs=3) / "report.html")
    assert "The study has stopped" in page.inner_text(".progress")
    assert "of 3 trials failed" in page.inner_text("tr[data-name=mine] .status")
    untested = "This architecture has no test score (partial: 0 of 2 finals)."
    assert reasons(page)["recordings"] == reasons(page)["confusion"] == untested
    page.fill("#filter", "nothing")
    assert reasons(page)["by_trials"] == "No architecture is selected."
    assert "recordings" not in reasons(page) and page.is_visible("#unselected")


def test_trials_that_raise_are_announced_and_drawn_apart(trained, visit):
    failed = [trial for trial in Study(trained).trials if trial.error]
    assert 0 < len(failed) < 8
    page = visit(trained / "report.html")
    assert "failed for mine" in page.inner_text("header")
    assert f"{len(failed)} of 8 trials failed" in page.inner_text("tr[data-name=mine]")
    assert page.inner_text(".failures summary").endswith("ValueError: no such kind on machine 1")
    page.click(".failures summary")
    assert "That is all" in page.inner_text(".failures .traceback")
    assert page.inner_text(".failures .log").startswith("loading")

    last_heights = "lines => lines.map(line => line.getPointAtLength(1e6).y)"
    scored = page.eval_on_selector_all("#parallel .scored", last_heights)
    apart = page.eval_on_selector_all("#parallel .failed", last_heights)
    assert len(apart) == len(failed) and min(apart) > max(scored) + 20
    assert "failed" in page.locator("#parallel text").all_text_contents()

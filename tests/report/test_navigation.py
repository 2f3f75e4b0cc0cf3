"""The address, the keyboard, the selected suite and narrow screens, in Chromium."""

import pandas as pd
import pytest

from study.report.build import analysed, write_combined
from tests.analysis.studies import make_study
from tests.report.reading import NEXT_FRAME, names, top_of


def view(page):
    """The sensor, the rows, the sorted column and the section at the top of the screen."""
    page.evaluate(NEXT_FRAME)
    sections = "[...document.querySelectorAll('section')]"
    section = page.evaluate(f"{sections}.findLast(s => s.getBoundingClientRect().top < 80)?.id")
    column = page.get_attribute("#board [aria-sort]", "data-column")
    return page.input_value("#sensor"), names(page), column, section


def test_the_address_and_the_view_always_agree(study, visit):
    page = visit(study.path / "report.html")
    page.click("th[data-group='0'][data-column=train_seconds] button")
    first = view(page)
    assert first == ("DE", ["weak", "twin", "good"], "train_seconds", None)
    page.click("nav a[href='#search']")
    page.select_option("#sensor", "FE")
    second, link = view(page), page.url
    assert (second[0], second[2:]) == ("FE", ("rank", "search")) and link.endswith("#search")

    page.go_back()
    assert view(page) == first
    assert view(visit(page.url)) == first
    page.go_forward()
    assert view(page) == second
    assert view(visit(link)) == second

    page.evaluate("document.querySelector('#run').scrollIntoView()")
    page.wait_for_url("**#run")
    assert page.inner_text("nav [aria-current]") == "Run"


def test_an_address_of_nonsense_gives_the_first_view(study, visit):
    query = "?study=9&sensor=x&sort=-7.%22&ranges={%22lr%22:5}&trial=x&trialSort=x&open=x#nowhere"
    page = visit((study.path / "report.html").as_uri() + query)
    assert view(page)[::2] == ("DE", "rank")
    assert page.inner_text("#matching") == "12 of 12"


def test_the_selected_suite_is_a_column_that_sorts_and_is_downloaded(study, visit):
    page = visit(study.path / "report.html")
    table = pd.read_csv(study.path / "leaderboard.csv")
    expected = table[table.sensor == "FE"].sort_values("noise_-4", ascending=False)
    heading = page.locator("th[data-group='1'][data-column='noise_-4']")
    assert heading.is_hidden()
    page.select_option("#sensor", "FE")
    page.select_option("#score", "noise_-4")
    assert names(page) == list(expected.architecture)
    cells = page.locator("#ranked td[data-group='1'][data-column='noise_-4'] span")
    shown = [float(text) for text in cells.all_inner_texts()]
    assert shown == pytest.approx(list(100 * expected["noise_-4"]), abs=0.0501)
    heading.locator("button").click()
    assert names(page) == list(expected.architecture)[::-1]

    def downloaded(button):
        with page.expect_download() as download:
            page.click(button)
        return pd.read_csv(download.value.path())

    saved = downloaded("#download")
    assert saved.equals(expected[saved.columns][::-1].reset_index(drop=True))
    assert {"noise_-4", "noise_-4_low", "overall", "status"} <= set(saved.columns)
    assert "noise_0" not in saved.columns
    assert downloaded("#download-all").equals(table)


def test_the_bar_works_by_keyboard_without_moving_the_page(study, visit):
    page = visit((study.path / "report.html").as_uri() + "#search")
    place = top_of(page, "#search")
    page.focus("#sensor")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.is_visible("#all")
    for _ in range(5):
        page.keyboard.press("Tab")
    assert page.is_visible("#all")
    page.keyboard.press("Tab")
    assert page.is_hidden("#all")
    assert page.evaluate("document.activeElement.hash") == "#leaderboard"
    assert top_of(page, "#search") == place


def test_columns_keep_their_study_and_sensor_on_a_phone(study, tmp_path, visit):
    other = make_study(tmp_path, {"good": 1, "new": 3}, ["DE"], name="other", finals=2)
    page = visit(write_combined(analysed([study.path, other.path]), tmp_path, True), width=390)
    names_end = page.locator("#board .name").first.evaluate("e => e.getBoundingClientRect().right")
    for group, title in enumerate(["made-up · DE", "made-up · FE", "other · DE"]):
        column = page.locator(f"th[data-group='{group}'][data-column=train_seconds]")
        column.evaluate("heading => heading.scrollIntoView({ inline: 'end' })")
        place = page.locator(f".group[data-group='{group}'] .place")
        box = place.bounding_box()
        assert place.inner_text() == title
        assert names_end <= box["x"] and box["x"] + box["width"] <= 390
    page.click("tr[data-name=new] a")
    assert page.inner_text("[data-chart=confusion] h3 small").startswith("other · DE · new")
    assert page.evaluate("document.documentElement.scrollWidth") == 390

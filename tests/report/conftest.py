import shutil

import pytest

from study.core.split import HELD_OUT
from study.report.build import write_report
from study.store.held_out import HeldOut, write_held_out
from tests.analysis.studies import SKILLS, make_study
from tests.report.real import make_rig, train

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def with_held_out_outputs(study):
    """A final's made-up answers stand in for those of each best trial on validation."""
    for cell in study.manifest.cells:
        seen, *_ = study.predictions(study.finals_of(cell)[0]).values()
        part = HeldOut(
            HELD_OUT, seen.recording, seen.target, seen.probabilities, seen.recording, ()
        )
        write_held_out(study, study.best(cell), [part])


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    published = [{"architecture": "good", "value": 0.9, "source": "A paper"}]
    folder = tmp_path_factory.mktemp("time")
    made = make_study(folder, SKILLS | {"probe": 0.5}, trials=12, published=published)
    with_held_out_outputs(made)
    write_report(made)
    return made


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """Every name that a user can choose is markup of some kind."""
    names = ("<img src=x onerror=alert(1)>", "=1+1", "50%_a&b", "</script>$x$\\{[|")
    made = make_study(
        tmp_path_factory.mktemp("a b"),
        dict(zip(names, (4, 3, 2, 1), strict=True)),
        sensors=("DE", "<b>@x</b>"),
        names=names,
        broken=names[3:],
        name=names[0],
        description=names[3],
        finals=2,
        published=[{"architecture": names[1], "value": 0.9, "source": names[3]}],
    )
    write_report(made)
    return made


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    return make_rig(tmp_path_factory.mktemp("secret project"))


@pytest.fixture(scope="session")
def trained(rig):
    """The folder of a finished study of own data, in which some trials raised."""
    return train(rig, rig / "results", trials=8)


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on any console message, dialog or network request."""
    context, trouble = browser.new_context(), []

    def request(one):
        if not one.url.startswith(("file:", "data:", "blob:")):
            trouble.append(one.url)

    def open_page(path, width=1440, clock=False):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", request)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        if clock:
            page.clock.install()
        page.goto(path if isinstance(path, str) else path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert not trouble

"""The page in a real browser, opened from a file with no network."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from subspan import SubspaceClustering, Table
from subspan.datasets import make_blobs
from subspan.explain.samples import last_labels
from subspan.io.names import unescape
from subspan.report import write_report

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="no chromium on the PATH; on Debian, apt-get install chromium"
)
expect = playwright.expect

MARKUP = "</script><b class='stray'>\"&amp;"
IDS = np.array([f"=s{number:03},{MARKUP}" for number in range(160)], object)
RANGES = "['xaxis', 'yaxis'].map(axis => document.getElementById('map').layout[axis].range)"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The page and the table of a stream whose names are markup, with a birth in its last batch."""
    (genes, pixels), classes = make_blobs(160, 4, widths=(30, 64), noise=0.3)
    names = [f"gene{number}{MARKUP}" for number in range(30)]
    is_first = (classes < 3) & (np.arange(160) < 80)
    first, later = (
        {
            MARKUP: Table(genes[rows], IDS[rows], names),
            "scan": Table(pixels[rows].reshape(-1, 8, 8), IDS[rows]),
        }
        for rows in (is_first, ~is_first)
    )
    model = SubspaceClustering(3).fit(first)
    table = last_labels(model).assign(batch=0)
    model.partial_fit(later, n_new_clusters=1).rename({3: MARKUP})
    table = pd.concat([table, last_labels(model).assign(batch=1)]).set_index("id").loc[IDS]
    table["confidence"] = np.where(np.arange(160) < 3, [0.1, 0.2, 0.3, 0] * 40, 0.9)
    pair = f"time{MARKUP}", f"event{MARKUP}"
    facts = {
        MARKUP: [f"{kind}{MARKUP}" for kind in classes],
        pair[0]: classes + np.arange(160) / 99,
        pair[1]: 1,
    }
    path = tmp_path_factory.mktemp("run") / "report.html"
    options = {"covariates": pd.DataFrame(facts, IDS), "survival": pair, "command": MARKUP, "run": MARKUP}
    write_report(path, model, later, table=table.rename_axis("id").reset_index(), **options)
    return path, table


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def _opened(browser, run):
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: re.match("data:|blob:", request.url) or faults.append(request.url))
    page.goto(run[0].as_uri())
    faults.remove(run[0].as_uri())
    return page, faults


@pytest.fixture
def page(_opened):
    """No test may leave an error or ask for anything from outside."""
    page, faults = _opened
    page.fill("#search", "")
    page.evaluate("scrollTo(0, 0)")
    yield page
    assert faults == []


def rings(page):
    return page.locator("#map .tracerings .point")


def test_everything_is_drawn_and_names_stay_text(page):
    for part in (
        "#timeline .bars",
        "#sizes .js-line",
        "#survival-0-0 .js-line",
        "#new-3 .own",
        ".parts span",
    ):
        expect(page.locator(part).first).to_be_attached()
    for part in ("#new-3 h3", "#cluster-1 td", "#survival figcaption", "#covariates figcaption"):
        expect(page.locator(part).first).to_contain_text(MARKUP)
    assert page.evaluate("[...new Set([...document.images].map(image => image.naturalWidth))]") == [8]
    assert page.locator(".stray").count() == 0
    assert page.locator("section").first.get_attribute("id") == "changes"


def test_a_search_brings_its_sample_into_view_from_wherever_the_map_was(page, run):
    page.evaluate("Plotly.relayout('map', {'xaxis.range': [900, 901]})")
    page.fill("#search", "S117")
    described = f"{IDS[117]}: cluster {run[1]['cluster'].iloc[117]}"
    expect(page.locator("#found")).to_contain_text(described)
    expect(rings(page)).to_be_in_viewport(ratio=0.99)
    rings(page).hover(force=True)
    expect(page.locator("#tip")).to_contain_text(described)
    page.fill("#search", "nobody")
    expect(page.locator("#found")).to_have_text("No id contains that.")


def test_the_keyboard_finds_an_example_and_moves_the_map(page):
    page.locator("#new-3 button").first.press("Enter")
    expect(page.locator("#found")).to_contain_text(f"cluster 3 ({MARKUP})")
    expect(rings(page)).to_be_in_viewport()
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#map")).to_be_focused()
    before = np.array(page.evaluate(RANGES))
    for key in ("ArrowRight", "+"):
        page.keyboard.press(key)
    after = np.array(page.evaluate(RANGES))
    assert after[0].mean() > before[0].mean()
    assert np.diff(after[1]) < np.diff(before[1])
    page.keyboard.press("0")
    expect(rings(page)).to_have_count(0)


def test_the_doubtful_are_saved_with_their_typed_classes_and_no_formula(page):
    page.locator("#doubtful input").nth(1).fill('=Basal, "B"')
    with page.expect_download() as download:
        page.locator("#save").press("Enter")
    saved = pd.read_csv(download.value.path(), keep_default_na=False)
    assert all(name.startswith("'") for name in saved["id"])
    assert list(unescape(saved["id"])) == list(IDS[:3])
    assert saved["class"].tolist() == ["", '\'=Basal, "B"', ""]


def test_nothing_sticks_out_of_a_phone_or_a_printed_page(browser, run):
    page = browser.new_page(viewport={"width": 390, "height": 800}, offline=True)
    page.goto(run[0].as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("#map .main-svg").first.bounding_box()["width"] < 390

    page.set_viewport_size({"width": 1200, "height": 800})
    page.wait_for_function("() => document.querySelector('#map .main-svg').clientWidth > 1000")
    # A printer narrows the page without a word to the charts.
    page.evaluate("dispatchEvent(new Event('beforeprint')); document.body.style.width = '700px'")
    page.emulate_media(media="print")
    frame, points = page.locator(".frame").bounding_box(), page.locator("#map .scatterlayer").bounding_box()
    assert frame["x"] < points["x"] < points["x"] + points["width"] < frame["x"] + frame["width"]
    assert frame["y"] < points["y"] < points["y"] + points["height"] < frame["y"] + frame["height"]
    expect(page.locator("#search")).to_be_hidden()


def test_a_sample_of_a_million_that_is_not_on_the_map_shows_its_cluster(browser, path):
    (values,), _ = make_blobs(90, 3, widths=[10], noise=0.3)
    model, rows = SubspaceClustering(3).fit(values), np.arange(1_000_000)
    table = pd.DataFrame({"id": rows, "cluster": model.labels_[rows % 90], "confidence": 0.5})
    write_report(path, model, values, table=table)
    assert path.stat().st_size < 7_000_000
    page = browser.new_page(offline=True)
    page.goto(path.as_uri())
    assert page.locator("*").count() < 3000
    page.fill("#search", "999999")
    expect(page.locator("#found")).to_contain_text(
        f"cluster {table['cluster'].iloc[-1]}, confidence 0.50. It is not on"
    )
    page.fill("#search", "500000")
    expect(page.locator("#found")).to_contain_text("labels.csv has them all")

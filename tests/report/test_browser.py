import shutil

import numpy as np
import pandas as pd
import pytest

from subspan import SubspaceClustering, Table
from subspan.datasets import make_blobs
from subspan.report import write_report

playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "</script><b class='stray'>\"&amp;"


@pytest.mark.skipif(not CHROMIUM, reason="no chromium on the PATH; on Debian, apt-get install chromium")
def test_the_report_draws_searches_and_keeps_names_as_text(tmp_path):
    (genes, pixels), classes = make_blobs(120, 3, widths=(30, 64), noise=0.3)
    ids = np.array([f"s{number:03}{MARKUP}" for number in range(120)], object)
    names = [f"gene{number}{MARKUP}" for number in range(30)]

    def batch(rows):
        return {
            MARKUP: Table(genes[rows], ids[rows], names),
            "scan": Table(pixels[rows].reshape(-1, 8, 8), ids[rows]),
        }

    model = SubspaceClustering().fit(batch(slice(60))).partial_fit(later := batch(slice(60, None)))
    covariates = pd.DataFrame({MARKUP: [f"{kind}{MARKUP}" for kind in classes]}, ids)
    write_report(path := tmp_path / "report.html", model, later, covariates=covariates, command=MARKUP)

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        errors, requests = [], []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        expect, rings = playwright.expect, page.locator("#map .trace").last.locator(".point")
        expect(page.locator("#timeline .bars")).not_to_have_count(0)
        expect(page.locator("#evidence .point")).not_to_have_count(0)

        page.fill("#search", "S077")
        described = f"{ids[77]}: cluster {model.labels_[17]}, confidence"
        expect(page.locator("#found")).to_contain_text(described)
        expect(rings).to_have_count(1)
        rings.hover(force=True)
        expect(page.locator("#tip")).to_contain_text(described)
        page.fill("#search", "nobody")
        expect(page.locator("#found")).to_have_text("No id contains that.")

        page.locator("#cluster-1 button").first.click()
        expect(page.locator("#found")).to_contain_text("cluster 1")
        expect(page.locator("#cluster-1 td").first).to_contain_text(MARKUP)
        assert page.evaluate("[...new Set([...document.images].map(image => image.naturalWidth))]") == [8]
        assert page.locator(".stray").count() == 0
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]

import html
import re

import pytest

from subspan.report import write_report
from subspan.report.stored import read_findings


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def report(path):
    """Writes a report over the last one, and gives its visible text and its findings."""

    def write(model, data=None, **options):
        write_report(path, model, data, earlier=path, **options)
        page = path.read_text("utf-8")
        visible = re.sub(r"<[^>]*>", "", page[page.index("<body>") : page.index("<script")])
        return " ".join(html.unescape(visible).split()), read_findings(path)

    return write

"""What holds for the report of any analysis."""

import html
import json

import polars as pl
import pytest

from methloom.report.figures import label
from methloom.storage.reading import read_table
from methloom.storage.tables import write_table
from report_tools import AWKWARD, Page, labels_in

OWN_TAGS = {
    *("html", "head", "meta", "title", "body", "style", "h1", "h2", "h3", "p", "div", "nav", "a"),
    *("ul", "li", "strong", "code", "img", "table", "tr", "th", "td", "details", "summary"),
}
NAMING_FIGURE = {"lineage": "tree", "compare": "lengths", "dmr": "normalisation"}


@pytest.fixture(params=NAMING_FIGURE)
def results(request):
    return request.getfixturevalue(request.param)


def test_the_page_stands_alone_and_holds_the_saved_figures(results):
    page = Page(results.out)
    assert page.tags <= OWN_TAGS
    assert all(link.startswith(("#", "data:image/svg+xml")) for link in page.links)
    saved = [(results.out / "figures" / f"{name}.svg").read_bytes() for name in results.figures]
    assert page.images() == saved
    assert "report.html" in results.record["outputs"]


def test_the_answer_comes_first_and_the_methods_last(results):
    page = Page(results.out)
    last = {text: place for place, text in enumerate(page.texts)}
    assert 3 < last["Results"] < last["Input quality"] < last["Methods"]
    assert "doi:10.1186/" in " ".join(page.texts[last["Methods"] :])


def test_the_page_gives_away_no_folder(results):
    assert str(results.out.parents[1]) not in Page(results.out).text


def test_names_stay_text_in_the_page_and_its_figures(results):
    assert set(AWKWARD) <= set(Page(results.out).texts)
    figure = NAMING_FIGURE[results.analysis.name]
    assert set(AWKWARD[figure == "lengths" :]) <= labels_in(
        results.out / "figures" / f"{figure}.svg"
    )


def test_multiqc_gets_each_sample_as_text(results):
    text = (results.out / "methloom_mqc.json").read_text()
    assert "<" not in text
    assert set(map(html.unescape, json.loads(text)["data"])) == set(AWKWARD)


def test_tables_read_back_as_they_were(tmp_path):
    table = pl.DataFrame(
        {
            "node": ["001", "NA", "=a", "-b", "'=c", None],
            '="heading"': [1, 2, None, -4, 5, 6],
            "length": [0.5, -1e-9, None, 2.0, float("inf"), 1.0],
            "observed": [True, False, None, True, True, True],
        }
    )
    write_table(table, tmp_path / "table[1].tsv")
    assert read_table(tmp_path / "table[1].tsv").equals(table)


def test_a_label_keeps_both_ends_of_a_long_name_and_no_control_character():
    assert label("start" + "x" * 99 + "\x01end", 11) == "start…x end"

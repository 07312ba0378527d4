"""report.html: one file with no scripts, and with its figures inside."""

from base64 import b64encode
from pathlib import Path

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from methloom.core.front_end import FrontEnd
from methloom.report.contents import Plot, Report, Table
from methloom.report.figures import as_svg
from methloom.report.folder import RunFolder
from methloom.report.wording import number

PAGE_FILE, FIGURES = "report.html", "figures"
MOST_ROWS, OPEN_ROWS = 500, 30


def write_page(report: Report, run: RunFolder, front_end: FrontEnd) -> None:
    def worded(text: str) -> str:
        is_note = text in run.record["notes"]
        return front_end.worded(text) if is_note else front_end.worded_with_outputs(text)

    (run.path / FIGURES).mkdir()
    images = {}
    for name, plot in report.plots().items():
        svg = as_svg(plot).encode()
        (run.path / FIGURES / f"{name}.svg").write_bytes(svg)
        images[name] = b64encode(svg).decode()

    templates = Environment(
        loader=PackageLoader("methloom.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["cell"] = _cell
    templates.filters["worded"] = worded
    templates.tests["plot"] = lambda part: isinstance(part, Plot)
    sections = report.sections()
    sections["Input quality"] = [*report.inputs, *_provenance(run, front_end)]
    page = templates.get_template(PAGE_FILE).render(
        report=report,
        sections={title: parts for title, parts in sections.items() if parts},
        images=images,
        has_folder=not front_end.outputs,
        most_rows=MOST_ROWS,
        open_rows=OPEN_ROWS,
    )
    # ASCII reads the same whatever encoding a server declares.
    (run.path / PAGE_FILE).write_text(page, encoding="ascii", errors="xmlcharrefreplace")


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return number(value)
    return "" if value is None else str(value)


def _provenance(run: RunFolder, front_end: FrontEnd) -> list[Table]:
    """Files go by name alone: a page is passed on, and its author's folders are private."""
    dropped = [
        {
            "Source": Path(source).name if source.startswith("/") else source,
            "Reason": front_end.worded(why),
            "Rows": n,
        }
        for source, reasons in run.record["dropped"].items()
        for why, n in reasons.items()
    ]
    files = [
        {"File": name, "SHA-256 begins": digest[:16]}
        for path, digest in run.record["inputs"].items()
        if (name := front_end.name_of(Path(path)))
    ]
    tables = [
        Table("Left out", "What was not used, and why.", pl.DataFrame(dropped)),
        Table("Files read", "run.json has the full hashes and every setting.", pl.DataFrame(files)),
    ]
    return [table for table in tables if len(table.rows)]

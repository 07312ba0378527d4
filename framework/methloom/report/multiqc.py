"""A MultiQC custom-content file: the run's answer above a table of its samples."""

import hashlib
import json
from html import escape

from methloom.report.contents import Report
from methloom.report.folder import RunFolder

MULTIQC_FILE = "methloom_mqc.json"


def write_multiqc(report: Report, run: RunFolder) -> None:
    """MultiQC puts these texts into its page as they are, so they are escaped here."""
    rows = {
        escape(sample).replace("/", "&#47;"): {  # else it is taken for a path, and cut
            heading: escape(value) if isinstance(value, str) else value
            for heading, value in row.items()
            if value is not None
        }
        for sample, row in report.samples.items()
    }
    description = escape(" ".join([*report.answer, report.verdict.headline]))
    # MultiQC merges files with one identifier, and each run is to keep its own section.
    digest = hashlib.sha256(json.dumps([description, rows]).encode()).hexdigest()[:8]
    name = f"methloom {run.settings['analysis']}"
    identifier = f"{name.replace(' ', '_')}_{digest}"
    formats = {int: "{:,.0f}", float: "{:,.3f}"}
    headers = {
        heading: {"title": heading, "format": formats.get(type(value), "{}")}
        for row in rows.values()
        for heading, value in row.items()
    }
    content = {
        "id": identifier,
        "section_name": name,
        "description": description,
        "plot_type": "table",
        "pconfig": {"id": f"{identifier}_table", "title": f"{name}: samples"},
        "headers": headers,
        "data": rows,
    }
    (run.path / MULTIQC_FILE).write_text(json.dumps(content, indent=2) + "\n")

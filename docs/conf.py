"""Sphinx's settings. `make docs` builds the site from the pages as they stand in the repository."""

import re
from pathlib import Path

project = html_title = "methloom"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
autodoc_member_order = "bysource"
add_module_names = False
maximum_signature_line_length = 100
default_role = "code"
suppress_warnings = ["ref.python"]  # a shape such as "(samples, sites):" is read as a type

FOR_THE_SITE = {
    r'^```(\w+) title="(.*)"$': r"```{code-block} \1\n:caption: \2\n",
    r"^```(csv|tsv)$": "```text",
    r"\[([^]]+)\]\((?:\.\./|[A-Z]+\.)[^)]*\)": r"\1",  # a file of the repository that is no page
    r"\]\(docs/": "](",
}


def adapt(app, page, source):
    if page == "index":
        source[0] = (Path(app.srcdir).parent / "README.md").read_text() + source[0].partition("\n")[
            2
        ]
    for pattern, replacement in FOR_THE_SITE.items():
        source[0] = re.sub(pattern, replacement, source[0], flags=re.MULTILINE)


def setup(app):
    app.connect("source-read", adapt)

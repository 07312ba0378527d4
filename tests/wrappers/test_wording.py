"""Messages in a front end's own words."""

import html
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lineage_tools import installed
from methloom.cli.commands import command_line
from methloom.core.analysis import Analysis
from methloom.core.errors import InputError
from methloom.core.front_end import FrontEnd
from methloom_export.galaxy import COMMANDS
from methloom_export.galaxy_words import words_for_settings

TOOLS = Path(__file__).parents[2] / "galaxy_tools"
FORM = FrontEnd(
    "A form",
    settings={"--tree": "Tree", "--on": "Switch", "--on yes": "Switched on", "a.b": "B of A"},
    outputs={"events.tsv": "Switches"},
    verbatim=["my --tree"],
)


@pytest.mark.parametrize(
    ("text", "worded"),
    [
        ("Give --tree, or raise a.b.", "Give Tree, or raise B of A."),
        ("Add --on yes; --on is off.", "Add Switched on; Switch is off."),
        ("Raise a.b. On the command line, --on helps.", "Raise B of A."),
        ("--tree-only, x--tree, a.bc and a.b.c", None),
        ("The sheet's '--tree' and 'it's --on' stay, like my --tree.", None),
        ("events.tsv may be an input.", None),
    ],
)
def test_only_whole_terms_outside_users_text_change(text, worded):
    assert FORM.worded(text) == (worded or text)
    assert FrontEnd().worded(text) == text


def test_an_error_keeps_its_parts():
    with pytest.raises(InputError) as raised, FORM.wording_errors():
        raise InputError(f"is not {Path.cwd()}/inputs/1/a b.txt: give --tree", Path("/x/y.csv"), 7)
    error = raised.value
    assert (error.path, error.line, error.cause) == (Path("y.csv"), 7, "is not a b.txt: give Tree")


@pytest.mark.parametrize("command", COMMANDS)
def test_messages_use_the_labels_of_the_forms(command):
    fields = [each for path in TOOLS.glob("*.xml") for each in ElementTree.parse(path).iter()]
    labels = {each.get("label") or each.get("title") for each in fields}
    words = words_for_settings(installed().get(Analysis, command), installed())
    cited = {re.match(r'"(.*?)[:"]', each)[1] for each in words.values()}
    assert cited - labels <= {"Methylation calls or reads", "File"}


def test_a_galaxy_job_speaks_of_forms_and_datasets(tmp_path, monkeypatch, capsys):
    def dataset(name, file):
        path = shutil.copy(TOOLS / "test-data" / file, tmp_path / f"dataset_{file[:2]}.dat")
        return {"element_identifier": name, "source_path": str(path)}

    (tmp_path / "sheet").write_text("sample,parent,colour\nstem,,red\n--genes,stem,\n")
    form = {
        "files": [dataset("stem", "stem.cov"), dataset("--genes", "left.cov")],
        "sheet": {"element_identifier": "samples.tsv", "source_path": str(tmp_path / "sheet")},
        "regions": dataset("Our islands", "islands.bed"),
        "model": {"name": "lyne"},
    }
    form["files"].append(dataset("spare", "right.cov"))
    (tmp_path / "form.json").write_text(json.dumps(form))
    monkeypatch.chdir(tmp_path)
    for arguments in (
        "stage galaxy --command lineage --form form.json --out inputs",
        "lineage --config inputs/analysis.yaml --out results",
    ):
        capsys.readouterr()
        command_line(installed()).main(arguments.split(), standalone_mode=False)

    page = html.unescape((tmp_path / "results/report.html").read_text())
    record = json.loads((tmp_path / "results/run.json").read_text())
    assert record["warnings"][0] == "Left out, as the sample sheet does not name them: 'spare'."
    assert record["warnings"][0] in page
    assert "Columns of samples.tsv that are not used: colour." in page
    assert 'From "Samples".' in page
    assert "<td>--genes</td>" in page
    assert "<td>Our islands</td>" in page
    assert str(tmp_path) not in page + "".join(capsys.readouterr())

"""What the wrappers make of forms and sheets, without their engines."""

import json
from pathlib import Path

import pytest
import yaml

import methloom
from lineage_tools import installed
from methloom.core.analysis import Job, configure
from methloom.core.errors import InputError
from methloom.core.yaml_file import read_yaml
from methloom.text.sheet import read_sheet
from methloom_export.sample_names import without_endings

HOSTILE = """it's "T" $(id)"""


@pytest.fixture
def dataset(tmp_path):
    def make(identifier, text=None):
        path = tmp_path / f"dataset_{len(list(tmp_path.iterdir()))}.dat"
        path.write_text(text or identifier)
        return {"element_identifier": identifier, "source_path": str(path)}

    return make


@pytest.fixture
def submit(tmp_path):
    def stage(command, **form):
        (tmp_path / "form.json").write_text(json.dumps(form))
        files = {"form": tmp_path / "form.json", "out": tmp_path / "inputs"}
        staged = methloom.run(analysis="stage galaxy", command=command, **files).out
        layers = [read_yaml(staged / "analysis.yaml"), {"out": "results"}]
        return configure(command, layers, installed())

    return stage


def rows_of(sheet):
    columns = ["file", "node", "parent", "time", "format"]
    return read_sheet(sheet, Job(installed()), optional=columns).rows


def contents(analysis, column="file"):
    rows = rows_of(analysis.samples)
    return {row["sample"]: row[column] and row.file(column).read_text() for row in rows}


def test_a_form_becomes_a_configuration(dataset, submit):
    model = {"name": "sse-only", "fixed": {"invariant_share": 0.0, "gamma_shape": None}}
    analysis = submit(
        "lineage",
        files=[dataset(HOSTILE), dataset("001")],
        sheet={"element_identifier": "None", "source_path": None},
        tree_source={"source": "typed", "newick": "(a,b)c;"},
        regions=dataset("islands"),
        method={"preset": "_automatic", "advanced": {"model": model, "exclude_chromosomes": "X,Y"}},
    )
    assert contents(analysis) == {HOSTILE: HOSTILE, "001": "001"}
    assert (analysis.tree.read_text(), analysis.regions.read_text()) == ("(a,b)c;", "islands")
    assert (analysis.model.name, analysis.model.fixed.invariant_share) == ("sse-only", 0)
    assert (analysis.preset, analysis.exclude_chromosomes) == (None, ("X", "Y"))


def test_a_sheet_joins_the_collection_by_name(dataset, submit):
    sheet = "Sample;Parent;File\nroot;;\nb;root;old/b.cov\nMu\u0308ller;root;m.cov\n"
    files = [dataset("Müller"), dataset("b.cov")]
    analysis = submit("lineage", files=files, sheet=dataset("sheet", sheet))
    assert contents(analysis) == {"root": "", "b": "b.cov", "Mu\u0308ller": "Müller"}


def test_a_misspelt_sample_is_not_taken_for_an_unobserved_node(dataset, submit):
    sheet = dataset("sheet", "sample,parent\nstem,\nlefft,stem\n")
    with pytest.raises(InputError, match=r"no sample 'left'\. Did you mean 'lefft'"):
        submit("lineage", files=[dataset("stem"), dataset("left")], sheet=sheet)


@pytest.mark.parametrize("column", ["file", "input"])
def test_a_sheet_cannot_name_a_servers_file(column, dataset, submit):
    private = dataset("private")["source_path"]
    sheet = f"sample,group,{column}\na,x,{private}\nb,y,{private}\n"
    with pytest.raises(InputError, match="the collection has no element"):
        submit("dmr", files=[dataset("a")], sheet=dataset("sheet", sheet), control="x")


def test_identifiers_cannot_pose_as_a_sheet(dataset, submit):
    private = dataset("private")["source_path"]
    names = ["sample;file;node;time;", f"a;{private};a;1;"]
    assert list(contents(submit("lineage", files=[dataset(each) for each in names]))) == sorted(
        names
    )


def test_two_groups_may_share_identifiers(dataset, submit):
    design = {"control": "no", "case": HOSTILE}
    design |= {f"{role}_files": [dataset("p1", role)] for role in ("control", "case")}
    analysis = submit("dmr", design=design)
    assert contents(analysis) == {"no p1": "control", f"{HOSTILE} p1": "case"}
    assert (analysis.control, analysis.case) == ("no", HOSTILE)


def test_a_sheet_keeps_its_covariates_and_lanes(dataset, submit):
    sheet = "sample,group,file,age,BMI\na,x,a_1,51,22.5\na,x,a_2,51,22.5\nb,y,b,63,31\n"
    design = {"counts": dataset("table"), "sheet": dataset("sheet", sheet), "control": "x"}
    analysis = submit("dmr", design=design, regions=dataset("own"), covariates="BMI")
    assert analysis.samples.read_text() == sheet.lower().replace(",", "\t")
    assert (analysis.regions.read_text(), analysis.covariates) == ("own", "BMI")


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("HSC.cov", "HSC"),
        ("HSC_1.bismark.cov.gz", "HSC_1"),
        ("2-year_1_val_1_bismark_bt2_pe.deduplicated.bismark.cov.gz", "2-year"),
        ("SRR1_sub1_trimmed_bismark_hisat2.bismark.cov.gz", "SRR1_sub1"),
        ("CD4.T.markdup.sorted_CpG.bedGraph", "CD4.T"),
        ("day1.5", "day1.5"),
    ],
)
def test_file_endings(name, sample):
    assert without_endings([name]) == {name: sample}


def test_an_ending_stays_if_the_tree_has_it(dataset, submit):
    tree = {"source": "typed", "newick": "(a.cov,b)c;"}
    analysis = submit("lineage", files=[dataset("a.cov"), dataset("b.cov")], tree_source=tree)
    assert contents(analysis) == {"a.cov": "a.cov", "b": "b.cov"}


def test_all_missing_elements_are_named_with_their_lines(dataset, submit):
    sheet = dataset("my sheet", "# cells\nsample\nstem\n\nlefft\nrihgt\n")
    with pytest.raises(InputError) as error:
        submit("lineage", files=[dataset(x) for x in ("stem", "left", "right")], sheet=sheet)
    assert str(error.value) == (
        "my sheet, line 5: the collection has no element 'lefft'. Did you mean 'left'? "
        "Also missing: 'rihgt' (line 6). Not in the sheet: 'left', 'right'."
    )


def test_one_collection_cannot_be_both_groups(dataset, submit):
    files = [dataset("a")]
    with pytest.raises(InputError, match="both groups hold 'a'"):
        submit("dmr", control="x", case="y", control_files=files, case_files=files)


def test_a_table_needs_a_sheet(dataset, submit):
    with pytest.raises(InputError, match='a table needs a "Sample sheet"'):
        submit("dmr", control="x", counts=dataset("counts.tsv"))


def test_a_methylseq_folder_needs_no_sheet(tmp_path):
    calls = "bismark/methylation_calls/methylation_coverage"
    (tmp_path / calls).mkdir(parents=True)
    for sample in ("WT_REP1", "WT_REP2", "KO_1"):
        (tmp_path / calls / f"{sample}_1_val_1_bismark_bt2_pe.bismark.cov.gz").touch()
    (tmp_path / "settings.yaml").write_text("control: WT")
    files = {"methylseq": tmp_path, "settings": tmp_path / "settings.yaml", "out": tmp_path / "o"}
    staged = methloom.run(analysis="stage nextflow", command="dmr", **files).out
    rows = [(row["sample"], row["group"]) for row in rows_of(staged / "import.tsv")]
    assert rows == [("KO_1", "KO"), ("WT_REP1", "WT"), ("WT_REP2", "WT")]
    planned = json.loads((staged / "plan.json").read_text())["files"]
    assert all((tmp_path / each["path"]).is_file() for each in planned)


@pytest.mark.parametrize(
    ("command", "file", "converter"),
    [
        ("dmr", "case_1.bed", "count"),
        ("dmr", "case_1.cov", "import"),
        ("tree", "levels.tsv", "unchanged"),
        ("lineage", "states.tsv", "unchanged"),
    ],
)
def test_a_file_tells_its_converter(command, file, converter, tmp_path):
    path = Path(__file__).parents[2] / "galaxy_tools/test-data" / file
    out = methloom.run(analysis="stage sample", command=command, file=path, out=tmp_path / "o").out
    assert (out / "converter.txt").read_text() == converter


def test_the_plan_of_a_pipeline(tmp_path):
    (tmp_path / "sheet.csv").write_text("sample,file,format\nb,s3://x/$(b).cov,dss\na,a/1.bam,\n")
    (tmp_path / "settings.yaml").write_text(yaml.safe_dump({"sampler": {"chains": "3"}}))
    files = {"samples": tmp_path / "sheet.csv", "settings": tmp_path / "settings.yaml"}
    staged = methloom.run(
        analysis="stage nextflow",
        command="lineage",
        **files,
        out=tmp_path / "o",
    ).out
    plan = json.loads((staged / "plan.json").read_text())
    assert plan["chains"] == 3
    b, a = plan["files"]
    assert [(b["path"], b["format"]), a["path"]] == [("s3://x/$(b).cov", "dss"), "a/1.bam"]
    cells = [(row["file"], row["format"]) for row in rows_of(staged / "import.tsv")]
    assert cells == [(f"{a['id']}.cpg", ""), (f"{b['id']}.cpg", "")]
    assert b["id"].replace("-", "").isalnum()

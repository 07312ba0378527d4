"""Sheets, trees, islands and states, as they come together in a study."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inputs.writers import counts, load, reuses_files, write
from methloom import InputError
from methloom.calls import counts as counting
from methloom.core.analysis import Job
from methloom.core.data import Locus, Tree
from methloom.genome.island_search import islands_in
from methloom.trees import reading as trees

CALLS = "chr1 5 5 50 1 1\n"


def tree_of(folder, text, sampled=()):
    return trees.read_tree(write(folder / "tree", text), sampled, Job(None))


def states(study):
    return {sample.name: sample.calls.states.tolist() for sample in study.samples}


@st.composite
def named_trees(draw):
    name = st.text("aB1_ '(,:;[é+", min_size=1, max_size=4).filter(lambda t: t == t.strip())
    names = draw(st.lists(name.map("n{}".format), min_size=2, max_size=12, unique=True))
    parents, path = [-1], [0]
    for node in range(1, len(names)):
        del path[draw(st.integers(1, len(path))) :]
        parents.append(path[-1])
        path.append(node)
    return Tree(tuple(names), tuple(parents))


@reuses_files
@given(
    tree=named_trees(), frame=st.sampled_from(["{};", "{}", "#NEXUS\nbegin trees;tree t={};end;"])
)
def test_tree_round_trip(tmp_path, tree, frame):
    def newick(node):
        inner = ",\n".join(map(newick, tree.children()[node]))
        return f"({inner})" * bool(inner) + "'" + tree.names[node].replace("'", "''") + "'[&x]:0.1"

    assert tree_of(tmp_path, frame.format(newick(0))) == tree


def test_unnamed_nodes_get_names_that_survive_rotation(tmp_path):
    one = tree_of(tmp_path, "(((b,a)0.98,((c))),root)100;")
    other = tree_of(tmp_path, "(root,(((c)),(a,b)));")
    assert one.names[:3] == ("root_2", "anc_a_c", "anc_a_b")
    assert len(set(one.names)) == len(one.names)
    assert set(one.names) == set(other.names)
    assert tree_of(tmp_path, "(a)100;", sampled=["100"]).names == ("100", "a")


def test_nexus_translation_reaches_inner_nodes(tmp_path):
    text = "#NEXUS\nbegin trees; translate 1 B_cell, 2 CD4, 3 CLP; tree t = (1,2)3; end;"
    assert tree_of(tmp_path, text).names == ("CLP", "B_cell", "CD4")


def test_names_as_people_type_them(tmp_path):
    assert tree_of(tmp_path, '( B cell , "T cell":1e-3 [a [b]] ) 5\'end').names == (
        "5'end",
        "B cell",
        "T cell",
    )


def test_the_deepest_tree_allowed(tmp_path):
    text = "(" * trees.MAX_DEPTH + "a" + ")" * trees.MAX_DEPTH
    assert len(set(tree_of(tmp_path, text).names)) == trees.MAX_DEPTH + 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(a,b);(a,b);", "holds 2 trees"),
        ("(a,a);", "2 nodes are called 'a'"),
        ("(a,,b);", "a tip has no name"),
        ("\n[\n](a,CD4:hi);", r"line 3: not a valid tree.*'quotes'"),
        ("(a\nb);", "line 2: .*comma is missing"),
        ("(a,b)),c;", "outside the outermost"),
        ("#NEXUS begin taxa; taxlabels [a b", "never closed"),
        ("((a,b);", "not a valid tree"),
        ("sample,file", "holds no tree"),
        ("(" * 2001 + "a" + ")" * 2001, "at most 2,000 branches deep"),
        ("(" * 3_000_000, "at most 20,000 nodes"),
        ("(" + "a," * 20_000 + "a);", "from 2 to 20,000 nodes"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_trees(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        tree_of(tmp_path, text)


def test_a_tree_from_the_parent_column(tmp_path):
    sheet = "sample,node,parent,file\nb2,B,,a.dat\nb1,B,mid,b.dat\nmid,,top,\nA,,b1,a.dat\n"
    files = {"a": CALLS, "b": CALLS}
    study, _ = load(tmp_path, files, sheet=sheet, tree=None)
    assert study.tree == Tree(("top", "mid", "B", "A"), (-1, 0, 1, 2))
    assert [(s.name, s.node) for s in study.samples] == [("A", 3), ("b1", 2), ("b2", 2)]
    assert load(tmp_path, files, sheet=sheet, tree="(((A)B)mid)top;")[0].tree == study.tree
    with pytest.raises(InputError, match="line 5: tree does not have 'B' as the parent of 'A'"):
        load(tmp_path, files, sheet=sheet, tree="((A,B)mid)top;")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,,,a.dat\nb,,typo,a.dat", "these all do: a, typo"),
        ("a,,,a.dat\nb,,c,a.dat\nc,,b,a.dat", "is its own ancestor"),
        ("a,n,x,a.dat\nb,n,y,a.dat", "line 3: line 2 gives 'n' the parent 'x'"),
        ("a,n,x,a.dat\nb,n,x,./a.dat", "would count twice"),
        ("a,,x,lost.dat", "line 2: there is no file"),
    ],
)
def test_bad_sheets(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, {"a": CALLS}, sheet=f"sample,node,parent,file\n{rows}", tree=None)


def test_chromosomes_can_be_left_out(tmp_path):
    calls = {"a": CALLS + "X 5 5 100 2 0\nMT 5 5 100 3 0\n"}
    regions = "chr1 0 9\nchrX 0 9\nchrM 0 9\n"
    study, job = load(tmp_path, calls, regions=regions, exclude_chromosomes="chrX,M,chrZ")
    assert counts(study) == {"a": [(1, 2)]}
    assert +job.dropped["a"] == +job.dropped["regions"] == {"chromosome left out": 2}
    assert any("no region anyway: chrZ" in note for note in job.notes)


def test_the_limit_on_states(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "MAX_STATES", 1)
    for content in (CALLS, "01\n"):
        with pytest.raises(InputError, match="more than the limit"):
            load(tmp_path, {"a": content, "b": content})


def qualifies(bases):
    c, g = bases.count("C"), bases.count("G")
    return c + g > len(bases) / 2 and 10 * bases.count("CG") * len(bases) > 6 * c * g


def islands_slowly(bases):
    spans = []
    for start in range(len(bases) - 199):
        if qualifies(bases[start : start + 200]):
            first = spans.pop()[0] if spans and start < spans[-1][1] else start
            spans.append((first, start + 200))
    for start, end in spans:
        cuts = ((start + i, end - i) for i in range((end - start - 200) // 2 + 1))
        yield next(((a, b) for a, b in cuts if qualifies(bases[a:b])), (start, start + 200))


@pytest.mark.parametrize("seed", range(5))
def test_island_search_against_the_definition(seed):
    bases = "".join(random.Random(seed).choices("ACGTN", [25, 24, 24, 25, 1], k=10_000))
    found = list(islands_in(np.frombuffer(bases.encode(), np.uint8)))
    assert found == list(islands_slowly(bases))
    assert found
    assert all(end - start >= 200 and qualifies(bases[start:end]) for start, end in found)


def test_islands_come_from_the_reference(tmp_path):
    fasta = ">chr1\n" + "AT" * 300 + "cg" * 100 + "AT" * 300
    study, _ = load(tmp_path, {"a": "chr1 601 601 50 1 1\n"}, regions=None, reference=fasta)
    assert study.islands.loci == (Locus("chr1", 501, 899),)
    with pytest.raises(InputError, match="give --regions, or --reference"):
        load(tmp_path, {"a": CALLS}, regions=None)


@reuses_files
@given(st.lists(st.text("012", min_size=1, max_size=5), min_size=1, max_size=12))
def test_iweinference_round_trip(tmp_path, islands):
    gaps = ["N" + island[1:] for island in islands]
    study, _ = load(tmp_path, {"a": "\r\n".join(islands), "b": "\n".join(gaps)}, regions=None)
    assert states(study)["a"] == [int(state) for state in "".join(islands)]
    assert states(study)["b"] == [-1 if state == "N" else int(state) for state in "".join(gaps)]
    assert np.diff(study.islands.offsets).tolist() == list(map(len, islands))


def test_state_files_with_regions_and_with_faults(tmp_path):
    files, regions = {"a": "01\n??\n2\n", "b": "1N\nNN\n0\n"}, "2 0 9 x\n1 0 9 y\nX 0 9 z\n"
    study, _ = load(tmp_path, files, regions=regions, exclude_chromosomes="chrX")
    assert (study.islands.names, states(study)) == (("x",), {"a": [0, 1], "b": [1, -1]})
    for other, cause in [
        ("0\n1??\n2\n", "same islands and CpGs"),
        ("01\n23\n", "line 2: '3' is no state"),
        (CALLS, "Use one kind"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(tmp_path, {**files, "b": other}, regions=None)


def load_table(folder, table, format="", **options):
    sheet = f"sample,file,format\nB cell,t.dat,{format}\na,t.dat,{format}\n"
    return load(folder, {"t": table}, sheet=sheet, tree="('B cell')a;", **options)[0]


@reuses_files
@given(
    rows=st.lists(st.tuples(st.integers(0, 2), st.integers(-1, 2)), max_size=8),
    codes=st.sampled_from(["0 1 2 NA", "1.0 2.0 3.0 ", "u P m ?"]),
    delimiter=st.sampled_from("\t,;"),
)
def test_state_table_round_trip(tmp_path, rows, codes, delimiter):
    rows, codes = [(0, 2), *rows], codes.split(" ")
    lines = [f"1|{10 * i + 1}|{codes[a]}|{codes[b]}" for i, (a, b) in enumerate(rows)]
    table = "\n".join(["chr|pos|a|B cell", *lines[::-1]]).replace("|", delimiter)
    a, b = map(list, zip(*rows, strict=True))
    assert states(load_table(tmp_path, table)) == {"a": a, "B cell": b}


def test_state_tables_without_coordinates(tmp_path):
    study = load_table(
        tmp_path,
        "Our calls,,,\nisland,B cell,a,remark\nx,u,m,checked\ny,p,p\nx,m,m\n",
        regions=None,
    )
    assert (study.islands.names, states(study)["B cell"]) == (("x", "y"), [0, 2, 1])
    bare = "B cell\ta\n0\t1\n"
    with pytest.raises(InputError, match="'format' column"):
        load_table(tmp_path, bare, regions=None)
    with pytest.raises(InputError, match="which island"):
        load_table(tmp_path, bare, "states-01", regions=None)
    assert states(load_table(tmp_path, bare, "states-01", regions=None, need_islands=False)) == {
        "B cell": [0],
        "a": [2],
    }

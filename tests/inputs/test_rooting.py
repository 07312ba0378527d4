"""Where a given tree's root lies, and which of its labels are names."""

import pytest

from lineage_tools import installed
from methloom import InputError
from methloom.core.analysis import Job
from methloom.trees.reading import read_tree


@pytest.fixture
def parents_in(tmp_path):
    def read(text, *outgroup, sampled=()):
        (tmp_path / "tree.nwk").write_text(text)
        tree = read_tree(tmp_path / "tree.nwk", sampled, Job(installed()), outgroup)
        return {tree.names[n]: tree.names[p] for n, p in enumerate(tree.parents) if n}

    return read


@pytest.mark.parametrize("text", ["(T1:0.1,T2:0.1,(N:0.2,T3:0.1)98:0.3);", "[&U] ((A,B),(C,D));"])
def test_an_unrooted_tree_needs_an_outgroup(text, parents_in):
    with pytest.raises(InputError, match=r"--outgroup.*\[&R\]"):
        parents_in(text)


@pytest.mark.parametrize("text", ["[&R] (A,B,C);", "(A,B,C)stem;", "(A,B,C,D);"])
def test_a_marked_or_named_top_is_the_root(text, parents_in):
    assert len(set(parents_in(text).values())) == 1


@pytest.mark.parametrize(
    "text", ["(T1,T2,(N,T3));", "(N,T3,(T1,T2));", "((N,T3),(T1,T2));", "(T1,(T2,(T3,N)));"]
)
def test_an_outgroup_gives_one_tree_wherever_the_top_was(text, parents_in):
    assert parents_in(text, "N") == parents_in("(N,(T3,(T1,T2)));")


def test_an_outgroup_may_be_several_tips_or_an_inner_node(parents_in):
    assert parents_in("(A,C,(B,(D,E)));", "A", "C") == parents_in("((A,C),(B,(D,E)));")
    assert parents_in("(A,(B,C)X)Y;", "X") == parents_in("(B,C,(A)Y)X;")
    with pytest.raises(InputError, match="no branch"):
        parents_in("(A,C,(B,(D,E)));", "A", "D")
    with pytest.raises(InputError, match="'Z' is not in the tree"):
        parents_in("(A,B,C);", "Z")


@pytest.mark.parametrize("label", ["1", "NA", "/100", "95.2/100", "0.98/1/77", "100%"])
def test_support_labels_are_not_names(label, parents_in):
    labelled = parents_in(f"((1,2){label},(3,4){label});", sampled=["1", "2", "3", "4"])
    assert labelled == parents_in("((1,2),(3,4));")

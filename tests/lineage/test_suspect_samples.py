"""Samples that cannot be right stop the run, and samples that are merely odd do not."""

import numpy as np
import pytest

import methloom
from bulk_tools import CPGS, branch, calls_of, quick_fit, usual_levels, write_study
from lineage_tools import evidence_from

BASE = usual_levels(30)
EVERY_OTHER = np.resize([0, 5], BASE.size)
FAULTS = {
    "unconverted": (np.full_like(BASE, 0.98), 0, "bisulfite conversion fails"),
    "inverted": (1 - BASE, 0, "count columns are exchanged"),
    "shifted": (BASE, 4, "few CpGs are shared"),
    "half shifted": (BASE, EVERY_OTHER, "few CpGs are shared"),
    "elsewhere": (BASE, 600, "no CpG of the regions is covered"),
}


def study_with(folder, levels, shift, tree="(B,(C,D)E)A;", **options):
    levels = {"A": BASE, "B": levels, "C": BASE, "D": BASE}
    return write_study(folder, levels, tree, shifts={"B": shift}, **options)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_run_stops_with_the_name_the_cause_and_a_way_on(fault, tmp_path):
    levels, shift, cause = FAULTS[fault]
    with pytest.raises(methloom.InputError, match=f"In B, .*{cause}.*--suspect-samples drop"):
        quick_fit(study_with(tmp_path, levels, shift))


def test_a_dropped_sample_leaves_an_unobserved_node_and_a_warning(tmp_path):
    fit = quick_fit(study_with(tmp_path, 1 - BASE, 0), suspect_samples="drop")
    assert not calls_of(fit)
    assert not branch(fit, "B")["observed"]
    assert "In B, levels are high" in (fit.out / "run.json").read_text()


def test_a_sample_without_data_has_no_say_in_an_inferred_tree(tmp_path):
    fit = quick_fit(study_with(tmp_path, BASE, 600, tree=None), suspect_samples="keep")
    assert {"A", "B", "C", "D"} & set(fit.branches["node"]) == {"A", "C", "D"}


@pytest.mark.parametrize(
    ("levels", "depth"),
    [
        (0.02 * BASE, 30),
        (BASE, 0.1),
        (BASE, np.resize([30, 0, 0], len(BASE))[:, None] + [0] * CPGS),
    ],
    ids=["knock-out", "sparse", "fewer regions"],
)
def test_an_odd_but_possible_sample_is_used(levels, depth, tmp_path):
    files = study_with(tmp_path, levels, 0, depths={"B": depth})
    assert len(evidence_from(files).likelihoods) == 4


def test_shallow_samples_of_a_methylated_genome_are_not_taken_as_unconverted(tmp_path):
    levels, depths = dict.fromkeys("AB", np.full((200, CPGS), 0.92)), dict.fromkeys("AB", 1)
    assert (
        len(evidence_from(write_study(tmp_path, levels, "(B)A;", depths=depths)).likelihoods) == 2
    )

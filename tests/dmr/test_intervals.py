"""Arithmetic on stretches of bins, against the same done bin by bin."""

import re

import numpy as np
import pytest

from dmr.reads import write_fasta
from methloom.bins.grid import Grid
from methloom.core.analysis import Job
from methloom.genome import reference
from methloom.genome.intervals import covered
from methloom_dmr.placing import cpgs_per_bin
from methloom_dmr.summaries import _rotations_with_as_many


def spans(rng, count):
    first = rng.integers(200, size=count)
    return first, np.minimum(first + rng.integers(30, size=count), 200)


@pytest.mark.parametrize("count", [0, 1, 15])
def test_covered(count):
    first, stop = spans(np.random.default_rng(count), count)
    inside = [np.any((first <= bin) & (bin < stop)) for bin in range(200)]
    assert covered(first, stop, 200).tolist() == inside


def test_rotations_equal_rolling_the_mask():
    rng = np.random.default_rng(1)
    mask, (first, stop), shifts = rng.random(200) < 0.3, spans(rng, 40), np.arange(200)
    slowly = [
        sum(np.roll(mask, -shift)[gene].sum() >= mask[gene].sum() for shift in shifts)
        for gene in map(slice, first, stop, strict=True)
    ]
    before = np.append(0, mask.cumsum()).astype(np.int32)
    assert _rotations_with_as_many(before, first, stop, shifts).tolist() == slowly


@pytest.mark.parametrize("block_bytes", [7, 1000])
def test_cpgs_are_counted_in_the_bin_of_their_c(block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "BLOCK_BYTES", block_bytes)
    rng = np.random.default_rng(1)
    genome = {name: "".join(rng.choice(list("ACGcg"), 900)) for name in "bxa"}
    grid = Grid(50, ("a", "b"), np.array([(0, 100, 300), (0, 450, 777), (1, 0, 900)]))
    slowly = [
        len(re.findall("(?i)cg", genome[grid.contigs[contig]][start : end + 1]))
        for contig, start, end in zip(*grid.locate(np.arange(len(grid))), strict=True)
    ]
    fasta = write_fasta(tmp_path / "genome.fa", genome)
    assert cpgs_per_bin(fasta, grid, Job(None)).tolist() == slowly

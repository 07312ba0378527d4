"""Our bigWig files, as libBigWig reads them."""

import numpy as np
import pyBigWig
import pytest

from methloom.bins.grid import CONTIG_STRIDE, CpgGrid, Grid
from methloom_dmr import tracks

GRIDS = {
    "long": Grid.covering({"chr2": 3_000_050, "chr10": 409_600, "Müller": 409_630, "x": 7}, 100),
    "many": Grid.covering({f"c{n}": 1 + 37 * n for n in range(300)}, 100),
    "gaps": Grid(50, ("a",), np.array([(0, 1000 * n + 50, 1000 * n + 900) for n in range(400)])),
    "one bin": Grid.covering({"a": 100}, 100),
    "CpGs": CpgGrid(
        ("a", "b"),
        np.append(np.random.default_rng(1).integers(2, 60, 14_998).cumsum(), CONTIG_STRIDE + 7),
    ),
}


@pytest.mark.parametrize("node_items", [3, 256])
@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_values_and_summaries_are_read_back(grid, node_items, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "NODE_ITEMS", node_items)
    values = np.random.default_rng(1).gamma(1, 1, len(grid)).astype(np.float32)
    tracks.write_bigwig(values, grid, tmp_path / "track.bw")
    file = pyBigWig.open(str(tmp_path / "track.bw"))
    contigs, starts, ends = grid.locate(np.arange(len(grid)))
    assert file.chroms() == grid.lengths
    assert file.header()["nBasesCovered"] == np.sum(ends - starts)
    assert file.header()["sumData"] == pytest.approx(values @ (ends - starts), abs=1, rel=1e-6)
    squares = values**2 @ (ends - starts)
    assert file.header()["sumSquared"] == pytest.approx(squares, abs=1, rel=1e-6)
    for contig, name in enumerate(grid.contigs):
        start, end, value = (each[contigs == contig] for each in (starts, ends, values))
        assert file.intervals(name) == tuple(zip(start, end, value, strict=True))
        assert file.values(name, end[-1] - 1, end[-1]) == [value[-1]]
        # These come from the zoom levels.
        assert file.stats(name, type="max") == [value.max()]
        assert file.stats(name, type="min") == [value.min()]
        mean = np.average(value, weights=end - start)
        assert file.stats(name) == pytest.approx([mean], rel=1e-5)

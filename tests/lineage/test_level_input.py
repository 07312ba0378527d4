"""`lineage` on levels without read counts."""

import numpy as np
import polars as pl
import pytest

import methloom

QUICK = {"sampler": {"chains": 2, "target_ess": 40}}
REGIONS, SIZE, SWITCHED = 60, 8, 5
SAMPLES = ["A_1", "A_2", "B_1", "B_2", "C_1", "C_2"]


def array_study(folder, noise):
    """The first regions are methylated in C alone. Each probe has a level of its own."""
    rng = np.random.default_rng(1)
    logits = rng.choice([-2.5, 2.5], REGIONS).repeat(SIZE) + rng.normal(0, 0.4, REGIONS * SIZE)
    logits[: SWITCHED * SIZE] = -2.5
    betas = {"probe": [f"cg{n:08}" for n in range(len(logits))]}
    for sample in SAMPLES:
        shift = 4 * (np.arange(len(logits)) < SWITCHED * SIZE) * sample.startswith("C")
        betas[sample] = 1 / (1 + np.exp(-logits - shift - rng.normal(0, noise, len(logits))))
    pl.DataFrame(betas).write_csv(folder / "betas.csv", float_precision=4)
    positions = [1000 * (n // SIZE) + 20 * (n % SIZE) + 1 for n in range(len(logits))]
    manifest = {"IlmnID": betas["probe"], "CHR": "1", "MAPINFO": positions}
    pl.DataFrame(manifest).write_csv(folder / "manifest.csv")
    texts = {
        "samples": "sample,node,file\n" + "".join(f"{x},{x[0]},betas.csv\n" for x in SAMPLES),
        "regions": "".join(f"chr1\t{1000 * n}\t{1000 * n + 500}\tr{n}\n" for n in range(REGIONS)),
        "tree": "(B,C)A;",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return {name: folder / name for name in texts} | {"manifest": folder / "manifest.csv"}


@pytest.mark.parametrize("noise", [0.1, 0.8])
def test_switches_are_called_whatever_the_noise(tmp_path, noise):
    settings = array_study(tmp_path, noise)
    result = methloom.lineage(**settings, **QUICK, report=noise < 0.5, out=tmp_path / "out")
    calls = result.events.filter(pl.col("q_value") <= 0.05)
    assert sorted(calls["island", "node"].rows()) == [(f"r{n}", "C") for n in range(SWITCHED)]
    states = result.table("states").filter(state="unmethylated")
    is_tight = (states["beta_a"] + states["beta_b"]).mean() > 40
    assert is_tight == (noise < 0.5)


def test_regions_need_positions(tmp_path):
    settings = array_study(tmp_path, 0.1) | {"manifest": None, "out": tmp_path / "out"}
    with pytest.raises(methloom.InputError, match=r"no positions.*--manifest"):
        methloom.lineage(**settings)
    result = methloom.lineage(**settings | {"regions": None}, model="lyne", report=False)
    lengths = dict(result.branches["node", "length"].rows())
    assert lengths["C"] > 10 * lengths["B"]

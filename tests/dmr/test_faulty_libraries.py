"""Libraries and sheets that are not what they claim give no confident false regions."""

import numpy as np
import pytest

from dmr.studies import Study, read, record, simulate


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def warned(folder):
    return " ".join(record(folder)["warnings"])


@pytest.mark.parametrize("share", [0.95, 0.5])
def test_a_subsample_is_no_replicate(tmp_path, rng, share):
    study = simulate(bins=10_000, regions=0)
    study.counts[1] = rng.binomial(study.counts[0], share)
    assert study.call(tmp_path).is_empty()
    assert "'s01' and 's00' differ less than counting noise allows" in warned(tmp_path)
    assert "s01" not in read(tmp_path / "out/samples.tsv")["sample"]


def test_renamed_lanes_give_no_q_values(tmp_path, rng):
    means = simulate(sizes=(1, 1), bins=10_000, regions=0).counts.repeat(3, axis=0) + 0.2
    dmrs = Study(rng.poisson(means), np.arange(6) > 2, []).call(tmp_path)
    assert dmrs["q_value"].is_null().all()
    assert "s00 + s01 + s02; s03 + s04 + s05" in warned(tmp_path)


@pytest.mark.parametrize("fault", ["shallow", "not enriched"])
def test_a_failed_library_is_left_out(tmp_path, rng, fault):
    study = simulate(sizes=(3, 4), bins=10_000, regions=30)
    without = Study(study.counts[:-1], study.is_case[:-1], []).call(tmp_path)
    study.counts[-1] = {
        "shallow": rng.binomial(study.counts[-1], 0.002),
        "not enriched": rng.poisson(3, 10_000),
    }[fault]
    assert len(without) > 10
    assert study.call(tmp_path).equals(without)
    assert "Left out 's06' as a failed library" in warned(tmp_path)


def test_exchanged_labels_are_named(tmp_path):
    study = simulate(sizes=(4, 4), bins=10_000, regions=40, variation=0.15)
    study.call(tmp_path)
    assert "resemble" not in warned(tmp_path)
    study.counts[[3, 4]] = study.counts[[4, 3]]
    assert study.score(study.call(tmp_path))["false_share"] < 0.1
    assert "more than their own: 's03' and 's04'" in warned(tmp_path)


@pytest.mark.parametrize(
    ("factor", "complaint"), [(0.25, None), (4, "reciprocals"), (1.02, "library's depth")]
)
def test_given_size_factors_are_held_against_the_data(tmp_path, rng, factor, complaint):
    means = simulate(sizes=(1, 1), bins=10_000, regions=0).counts[0] + 0.5
    study = Study(rng.poisson(np.outer([4, 4, 4, 1, 1, 1], means)), np.arange(6) > 2, [])
    sheet = study.sheet(size_factor=np.where(study.is_case, factor, 1.0))
    assert study.call(tmp_path, sheet).is_empty()
    assert record(tmp_path)["size_factors"] == ("estimated" if complaint else "given")
    if complaint:
        assert "'s03', 's04' and 's05' contradict the data" in warned(tmp_path)
        assert complaint in warned(tmp_path)

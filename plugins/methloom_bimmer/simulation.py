"""Drawing a study from BIMMER's model."""

from pathlib import Path

import numpy as np
import polars as pl
from isal import igzip
from numpy.typing import NDArray

from methloom.bins.packed import blocks_of
from methloom.core.analysis import Job, Result
from methloom.core.emissions import EmissionFamily
from methloom.genome.intervals import runs_of
from methloom.hmm.chain import Chain, normalised
from methloom.storage.outputs import result_folder
from methloom.storage.tables import write_bed, write_table
from methloom.threads import streamed
from methloom_bimmer.joint import C, D, JointModel, N
from methloom_bimmer.simulation_settings import CaptureSimulation

CHROM, BIN = "chr1", 100


def simulate(settings: CaptureSimulation, job: Job) -> Result:
    rng = np.random.default_rng(settings.seed)
    methylation = _two_states(1 - settings.methylation_stay, settings.methylation_stay)
    differential = _two_states(settings.differential_entry, settings.differential_stay)
    model = JointModel(differential, methylation, methylation, settings.weight)
    path = model.chain().draw(settings.bins, rng)
    sizes = {"control": settings.controls, "case": settings.cases}
    groups = {f"{group}_{n + 1}": group for group, size in sizes.items() for n in range(size)}
    with result_folder(settings, job) as folder:
        sheet = pl.DataFrame({"sample": list(groups), "group": list(groups.values())})
        sheet.write_csv(folder / "samples.csv")
        _write_counts(settings, path, groups, rng, job, folder / "counts.tsv.gz")
        states = _segments(path).with_columns(
            pl.col("state").replace_strict(dict(enumerate(layer.tolist()))).alias(name)
            for name, layer in {"control": N, "case": C, "differential": D}.items()
        )
        write_table(states.drop("state"), folder / "states.tsv")
        truth = _segments((C - N)[path]).filter(pl.col("state") != 0)
        directions = pl.when(pl.col("state") > 0).then(pl.lit("hyper")).otherwise(pl.lit("hypo"))
        write_bed(truth.with_columns(state=directions), folder / "truth.bed")
    return Result(
        settings.out,
        f"Simulated {len(groups)} samples of {settings.bins:,} bins, {D[path].mean():.1%} of them "
        f"differential, in {settings.out}.",
    )


def _two_states(entry: float, stay: float) -> Chain:
    """A chain that starts in its stationary distribution."""
    transition = np.array([[1 - entry, entry], [1 - stay, stay]])
    return Chain(normalised(np.array([1 - stay, entry])), transition)


def _write_counts(
    settings: CaptureSimulation,
    path: NDArray[np.int8],
    groups: dict[str, str],
    rng: np.random.Generator,
    job: Job,
    destination: Path,
) -> None:
    family = job.registry.get(EmissionFamily, "negative-binomial")()
    levels = np.array([settings.unmethylated_mean, settings.methylated_mean])
    blocks = blocks_of(len(path))
    streams = [rng, *rng.spawn(len(blocks) - 1)]  # one for each block, so threads change nothing

    def lines(block: int) -> bytes:
        bins, stream = blocks[block], streams[block]
        starts = BIN * np.arange(bins.start, bins.stop)
        columns = {"chrom": CHROM, "start": starts, "end": starts + BIN}
        for sample, group in groups.items():
            means = levels[C if group == "case" else N][path[bins]]
            reads = family.simulate(means, {"dispersion": settings.dispersion}, stream)
            columns[sample] = reads + stream.poisson(settings.noise, len(means))
        return pl.DataFrame(columns).write_csv(separator="\t", include_header=not block).encode()

    with igzip.IGzipFile(destination, "wb", mtime=0) as file:
        file.writelines(streamed(lines, iter(range(len(blocks))), job.threads))


def _segments(states: NDArray[np.integer]) -> pl.DataFrame:
    first, stop = runs_of(np.ones(len(states), bool), np.flatnonzero(np.diff(states)) + 1)
    columns = {"chrom": CHROM, "start": BIN * first, "end": BIN * stop, "state": states[first]}
    return pl.DataFrame(columns)

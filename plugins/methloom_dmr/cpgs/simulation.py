"""Drawing a bisulfite study: islands in methylated DNA, wide losses and sharp changes."""

from pathlib import Path

import numpy as np
import polars as pl
from isal import igzip
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, logit

from methloom.bins.packed import blocks_of
from methloom.core.analysis import Job, Result
from methloom.core.emissions import Floats
from methloom.core.errors import InputError
from methloom.genome.intervals import Integers
from methloom.storage.outputs import result_folder
from methloom.storage.tables import write_bed
from methloom.threads import in_threads
from methloom_dmr.cpgs.simulation_settings import BisulfiteSimulation

CHROM = "chr1"
ISLAND_CPGS, ISLAND_SHARE = 50, 0.12
SHARP_CPGS, WIDE_CPGS = (10, 50), (1000, 4000)
CHANGES, WIDE_SCALING = (0.2, 0.5), 0.65
"""A sharp region's change in level, and the share of their level that CpGs keep in a wide one."""
SHARED_CPGS = 10
BYTES_PER_CPG = 60


def simulate(settings: BisulfiteSimulation, job: Job) -> Result:
    rng, size = np.random.default_rng(settings.seed), settings.cpgs
    in_island = np.repeat(rng.random(size // ISLAND_CPGS + 1) < ISLAND_SHARE, ISLAND_CPGS)[:size]
    positions = 1000 + np.cumsum(1 + rng.geometric(np.where(in_island, 0.1, 0.009)))
    control = expit(np.where(in_island, -3.3, 1.6) + 0.6 * _correlated(rng, size))
    case, truth = control.copy(), []
    for cpgs in _placed(settings.blocks, WIDE_CPGS, "--blocks", size, rng):
        case[cpgs] *= WIDE_SCALING
        truth.append((cpgs.start, cpgs.stop, "hypo"))
    for cpgs in _placed(settings.dmrs, SHARP_CPGS, "--dmrs", size, rng):
        sign = 1 if control[cpgs].mean() < 0.5 else -1
        case[cpgs] = np.clip(case[cpgs] + sign * rng.uniform(*CHANGES), 0.01, 0.99)
        truth.append((cpgs.start, cpgs.stop, "hyper" if sign > 0 else "hypo"))
    log_odds = {"control": logit(control), "case": logit(case) + settings.shift}
    sizes = {"control": settings.controls, "case": settings.cases}
    groups = {f"{group}_{n + 1}": group for group, count in sizes.items() for n in range(count)}
    streams = dict(zip(groups, rng.spawn(len(groups)), strict=True))

    with result_folder(settings, job) as folder:

        def write(name: str) -> None:
            path = folder / f"{name}.cov.gz"
            _write_sample(settings, positions, log_odds[groups[name]], streams[name], path)

        in_threads(write, list(groups), job, "Writing samples", BYTES_PER_CPG * size)
        sheet = pl.DataFrame({"sample": list(groups), "group": list(groups.values())})
        sheet.with_columns(file=pl.col("sample") + ".cov.gz").write_csv(folder / "samples.csv")
        rows = [(CHROM, positions[a], positions[b - 1] + 2, way) for a, b, way in sorted(truth)]
        table = pl.DataFrame(rows, ["chrom", "start", "end", "direction"], orient="row")
        write_bed(table, folder / "truth.bed")
    return Result(
        settings.out,
        f"Simulated {len(groups)} samples of {size:,} CpGs, with {settings.dmrs:,} sharp and "
        f"{settings.blocks:,} wide regions, in {settings.out}.",
    )


def _correlated(rng: np.random.Generator, size: int) -> Floats:
    """Standard normal values, most of whose variance SHARED_CPGS neighbours share."""
    shared = uniform_filter1d(rng.normal(size=size), SHARED_CPGS) * np.sqrt(SHARED_CPGS)
    return np.asarray(0.8 * shared + 0.6 * rng.normal(size=size))


def _placed(
    count: int, lengths: tuple[int, int], flag: str, size: int, rng: np.random.Generator
) -> list[slice]:
    """Regions that are further apart than they are long."""
    spacing = 2 * lengths[1]
    if count > (room := size // spacing):
        raise InputError(
            f"{size:,} CpGs have room for {room:,} of {flag}. Ask for fewer, or more --cpgs."
        )
    starts = spacing * rng.choice(room, count, replace=False) + lengths[1] // 2
    return list(
        map(slice, starts, starts + rng.integers(*lengths, count, endpoint=True), strict=True)
    )


def _write_sample(
    settings: BisulfiteSimulation,
    positions: Integers,
    log_odds: Floats,
    rng: np.random.Generator,
    path: Path,
) -> None:
    """As Bismark's coverage file. Libraries differ in their depth and their conversion."""
    levels = expit(log_odds + settings.variation * _correlated(rng, len(log_odds)))
    levels += (1 - levels) * rng.uniform(0.002, 0.015)
    depth = rng.poisson(settings.depth * rng.uniform(0.7, 1.3) * rng.gamma(8, 1 / 8, len(levels)))
    methylated = rng.binomial(depth, levels)
    with igzip.IGzipFile(path, "wb", mtime=0) as file:
        for cpgs in blocks_of(len(depth)):
            start, own, total = positions[cpgs] + 1, methylated[cpgs], depth[cpgs]
            columns = {"chrom": CHROM, "start": start, "end": start}
            counts = {"percent": 100 * own / total.clip(min=1), "C": own, "T": total - own}
            rows = pl.DataFrame({**columns, **counts}).filter(total > 0)
            text = rows.write_csv(separator="\t", include_header=False, float_precision=2)
            file.write(text.encode())

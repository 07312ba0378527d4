"""Small bulk studies with continuous levels, and what their raw reads say."""

import numpy as np
import polars as pl

import methloom

CPGS, SPACING = 12, 10
IS_CALL = pl.col("q_value") <= 0.05


def usual_levels(regions=120):
    """(regions, CpGs): a third each of unmethylated, middling and methylated regions."""
    centres = np.resize([-3.5, 0.0, 1.8], regions)[:, None]
    return 1 / (1 + np.exp(-centres - np.random.default_rng(0).normal(0, 0.5, (regions, CPGS))))


def moved(levels, regions, to):
    levels = levels.copy()
    levels[regions] = to
    return levels


def write_study(folder, levels, tree, *, depths=None, columns=None, chroms=None, shifts=None):
    """`levels` is by sample, and a sample `A_1` lies on node `A`. Other mappings may have gaps."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, regions = np.random.default_rng(1), len(next(iter(levels.values())))
    chroms = np.array(chroms or ["chr1"] * regions)
    starts = 1000 * np.arange(1, regions + 1)
    for name, level in levels.items():
        depth = rng.poisson((depths or {}).get(name, 30), level.shape).ravel()
        methylated = rng.binomial(depth, level.ravel())
        place = (starts[:, None] + SPACING * np.arange(1, CPGS + 1)).ravel()
        place += (shifts or {}).get(name, 0)
        rows = [chroms.repeat(CPGS), place, place, 100 * methylated / depth.clip(1), methylated]
        calls = pl.DataFrame([*rows, depth - methylated]).filter(depth > 0)
        calls.write_csv(folder / f"{name}.cov", separator="\t", include_header=False)
    sheet = {
        "sample": list(levels),
        "node": [name.split("_")[0] for name in levels],
        "file": [f"{name}.cov" for name in levels],
        **{title: list(map(cells.get, levels)) for title, cells in (columns or {}).items()},
    }
    pl.DataFrame(sheet).write_csv(folder / "samples.csv")
    bed = pl.DataFrame([chroms, starts, starts + 500, [f"r{n}" for n in range(regions)]])
    bed.write_csv(folder / "islands.bed", separator="\t", include_header=False)
    files = {"samples": folder / "samples.csv", "regions": folder / "islands.bed"}
    if tree:
        files["tree"] = folder / "tree.nwk"
        files["tree"].write_text(tree)
    return {**files, "out": folder / "out"}


def replicated(by_node):
    return {f"{node}_{number}": levels for node, levels in by_node.items() for number in (1, 2)}


def quick_fit(files, **settings):
    """The calls do not depend on the model of states, so this takes the fastest."""
    return methloom.lineage(**{**files, "model": "lyne", "report": False, **settings})


def calls_of(fit):
    return set(fit.events.filter(IS_CALL).select("island", "node", "direction").rows())


def branch(fit, node):
    return fit.branches.filter(node=node).row(0, named=True)


def raw_reads(sheet):
    """A row for each sample and covered CpG, from Bismark coverage files."""
    names = ["chrom", "position", "end", "percent", "methylated", "unmethylated"]
    return pl.concat(
        pl.read_csv(sheet.parent / row["file"], separator="\t", has_header=False, new_columns=names)
        .select("chrom", "position", "methylated", depth=pl.sum_horizontal(names[4:]))
        .with_columns(sample=pl.lit(row["sample"]), node=pl.lit(row.get("node", row["sample"])))
        for row in pl.read_csv(sheet).to_dicts()
    )


def in_regions(reads, bed):
    names = ["chrom", "start", "stop", "island"]
    regions = pl.read_csv(bed, separator="\t", has_header=False, new_columns=names).select(names)
    joined = reads.sort("position").join_asof(
        regions.sort("start"),
        left_on="position",
        right_on="start",
        by="chrom",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    return joined.filter(pl.col("position") <= pl.col("stop")).drop("start", "stop")


def write_reads(reads, folder, **columns):
    """The reverse of `raw_reads`. `columns` are by sample."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for (sample, node), own in reads.filter(pl.col("depth") > 0).group_by("sample", "node"):
        own.sort("chrom", "position").select(
            "chrom",
            "position",
            end="position",
            percent=100 * pl.col("methylated") / pl.col("depth"),
            methylated="methylated",
            unmethylated=pl.col("depth") - pl.col("methylated"),
        ).write_csv(folder / f"{sample}.cov", separator="\t", include_header=False)
        extra = {title: cells[sample] for title, cells in columns.items()}
        rows.append({"sample": sample, "node": node, "file": f"{sample}.cov", **extra})
    pl.DataFrame(rows).write_csv(folder / "samples.csv")
    return folder / "samples.csv"

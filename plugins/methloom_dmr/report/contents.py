"""What the report says."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from methloom.report.contents import Plot, Report, Table, Verdict, by_first_column, headed
from methloom.report.folder import RunFolder
from methloom.report.wording import MAO_2014, counted, listed, percent
from methloom_dmr.report import region_figures, sample_figures

TOP_ROWS = 20
LOW_CORRELATION, LOW_READS = 0.15, 0.2  # below the median; times the median

REGION_HEADINGS = {
    "rank": "Rank",
    "region": "Region",
    "direction": "Direction",
    "log2_fold": "log2 fold",
    "q_value": "q-value",
    "feature": "Feature",
    "nearest_gene": "Nearest gene",
    "tss_distance": "From its TSS (bp)",
}
GENE_HEADINGS = {
    "gene": "Gene",
    "direction": "Direction",
    "dmrs": "Regions",
    "rate": "Share of bins",
    "p_value": "p-value",
    "q_value": "q-value",
}
SAMPLE_HEADINGS = {
    "sample": "Sample",
    "group": "Group",
    "reads": "Reads",
    "size_factor": "Size factor",
    "efficiency": "Efficiency",
    "weight": "Weight",
    "correlation": "Mean correlation",
    "cpg_enrichment": "CpG enrichment",
}


def describe(run: RunFolder) -> Report:
    groups = tuple(run.record["groups"])
    samples = run["samples"].sort(pl.col("group") == groups[1], maintain_order=True)
    sample_rows = headed(samples, SAMPLE_HEADINGS)
    return Report(
        title=f"Methylation differences: {groups[1]} against {groups[0]}",
        answer=list(_answer(run, groups)),
        verdict=_verdict(run),
        results=list(_results(run, samples, groups)) if len(run["dmrs"]) else [],
        checks=[],
        inputs=[
            Plot(
                "correlation",
                "How alike the samples are",
                "Correlation of log counts in short windows. A dark row is a poor or "
                "mislabelled sample.",
                partial(sample_figures.correlation, run["correlations"], samples),
            ),
            Plot(
                "normalisation",
                "Depth and normalisation",
                "Where the caller estimates them: the size factor scales well-captured bins, "
                "efficiency is signal over background, and a noisy sample gets less weight.",
                partial(sample_figures.normalisation, samples, groups),
            ),
            Table("Samples", "From samples.tsv.", sample_rows),
        ],
        methods=_methods(run, groups),
        citations=[MAO_2014],
        samples=by_first_column(sample_rows),
    )


def _answer(run: RunFolder, groups: tuple[str, str]) -> Iterator[str]:
    dmrs, (control, case), fdr = run["dmrs"], groups, run.settings["fdr"]
    genome = run["rates"].row(0, named=True)
    if not len(dmrs):
        yield (
            f"No region differs convincingly between {case} and {control}, in "
            f"{genome['bins']:,} usable bins. Small differences may need more replicates or reads."
        )
        return
    hyper = len(dmrs.filter(direction="hyper"))
    rate = f" at a false discovery rate of {percent(fdr)}" if _has_q_values(run) else ""
    yield (
        f"{counted(len(dmrs), 'region differs', 'regions differ')}{rate}: {hyper:,} with more "
        f"methylation in {case} than in {control} (hyper), and {len(dmrs) - hyper:,} with less "
        f"(hypo). That is {percent(genome['rate'])} of the usable genome."
    )
    best = _top(dmrs).row(0, named=True)
    gene = f", near {best['nearest_gene']}," if best.get("nearest_gene") else ","
    yield (
        f"The most convincing is {best['region']}{gene} where the signal is "
        f"{2 ** abs(best['log2_fold']):.1f} times "
        f"{'higher' if best['direction'] == 'hyper' else 'lower'} in {case}."
    )


def _has_q_values(run: RunFolder) -> bool:
    return not run["dmrs"]["q_value"].has_nulls()


def _verdict(run: RunFolder) -> Verdict:
    samples = run["samples"]
    sizes = samples.group_by("group", maintain_order=True).len()
    design = listed([f"{counted(size, 'sample')} of {group}" for group, size in sizes.rows()])
    reasons = [f"The comparison rests on {design}.", *run.record["notes"]]
    reads, correlation = pl.col("reads"), pl.col("correlation")
    shortfall = correlation.median() - correlation
    faults = {
        "Far fewer reads than the other samples": reads < LOW_READS * reads.median(),
        "Much less like the others than is usual here": shortfall > LOW_CORRELATION,
    }
    doubts = [
        f"{fault}: {listed(names)}."
        for fault, test in faults.items()
        if (names := samples.filter(test)["sample"].to_list())
    ]
    if sizes["len"].min() == 1:
        doubts.append("A group of one sample shows nothing of its own variation.")
    if not _has_q_values(run):
        if run.settings["caller"]["name"] == "bimmer":
            doubts.append(
                "The published BIMMER ignores library size and variation between replicates, so "
                "it also finds regions between samples that do not differ."
            )
        headline = "These regions have no error rate: take them as a ranking only."
        return Verdict("unreliable", headline, [*doubts, *reasons])
    if doubts:
        return Verdict("caution", "Look at the samples before you rely on this.", doubts + reasons)
    return Verdict("sound", "The groups have replicates, and no sample stands out.", reasons)


def _top(dmrs: pl.DataFrame) -> pl.DataFrame:
    region = pl.format("{}:{}-{}", "chrom", pl.col("start") + 1, "end")
    return dmrs.sort("rank").head(TOP_ROWS).with_columns(region=region)


def _results(
    run: RunFolder, samples: pl.DataFrame, groups: tuple[str, str]
) -> Iterator[Plot | Table]:
    dmrs = run["dmrs"]
    yield Plot(
        "directions",
        "Regions by direction",
        f"Hyper is more methylation in {groups[1]} than in {groups[0]}; hypo is less.",
        partial(region_figures.directions, dmrs),
    )
    if "contigs" in run:
        most = region_figures.MOST_CONTIGS
        yield Plot(
            "genome",
            "Where they lie",
            "Regions along each chromosome, hyper above the line and hypo below, on a square-root "
            "scale." + (f" Only the {most} longest are shown." * (len(run["contigs"]) > most)),
            partial(region_figures.genome, dmrs, run["contigs"]),
        )
        of_genes = "Give --genes for promoters, exons and gene bodies."
        if "genes" in run:
            of_genes = "A promoter is 2 kb either side of a TSS."
        yield Plot(
            "rates",
            "Rates by class of region",
            f"The share of usable bins that lie in a region. {of_genes}",
            partial(region_figures.rates, run["rates"], run["contigs"]),
        )
    if "top_regions" in run:
        yield Plot(
            "top_regions",
            "The top regions, sample by sample",
            "Reads per bin in every sample, scaled for its depth. The region is tinted, and the "
            "rows of a panel share one scale.",
            partial(region_figures.top_regions, dmrs, run["top_regions"], samples, groups),
        )
    yield Table(
        "The most convincing regions",
        "Regions are written as a genome browser takes them, counted from 1. dmrs.tsv has all.",
        headed(_top(dmrs), REGION_HEADINGS),
    )
    if "genes" in run and len(genes := run["genes"].filter(pl.col("dmrs") > 0).head(TOP_ROWS)):
        yield Table(
            "Genes with the most change",
            "Each gene with its promoter, against randomly shifted regions. genes.tsv has all.",
            headed(genes, GENE_HEADINGS),
        )


def _methods(run: RunFolder, groups: tuple[str, str]) -> str:
    settings = run.settings
    caller, emission = settings["caller"]["name"], settings["emission"]["name"]
    method = {
        "bimmer": "the two-layer hidden Markov model BIMMER, as published (Mao et al. 2014)",
        "fold-hmm": "a hidden Markov model of fold changes that extends BIMMER (Mao et al. 2014), "
        "after scaling each sample for depth and capture efficiency",
    }.get(caller, f"the caller '{caller}'")
    text = (
        f"Read counts in bins were compared between {groups[1]} and {groups[0]} "
        f"({len(run['samples'])} samples) with methloom {run.record['versions']['methloom']} "
        f"(seed {settings['seed']}). Regions were found by {method}, with {emission} emissions."
    )
    if _has_q_values(run):
        text += f" Those with a q-value of at most {settings['fdr']:g} are reported."
    if "genes" in run:
        text += (
            f" Genes were tested against {settings['permutations']:,} rotations of the regions "
            "round the genome, with Benjamini-Hochberg adjustment."
        )
    return text

"""What the report says."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl
from matplotlib.figure import Figure

from methloom.report.contents import Plot, Report, Table, Verdict, by_first_column, headed
from methloom.report.folder import RunFolder
from methloom.report.wording import MAO_2014, counted, listed, number, percent
from methloom_dmr.report import region_figures, sample_figures
from methloom_dmr.report.assays import words_for
from methloom_dmr.report.methods import (
    design_words,
    has_q_values,
    lacks_copy_number,
    limits,
    methods,
)
from methloom_dmr.report.shift import shift_words

TOP_ROWS = 20
LOW_CORRELATION, LOW_READS = 0.15, 0.2  # below the median; times the median

REGION_HEADINGS = {
    "rank": "Rank",
    "region": "Region",
    "direction": "Direction",
    "scale": "Scale",
    "log2_fold": "log2 fold",
    "difference": "Difference",
    "q_value": "q-value",
    "carriers": "Carriers",
    "control_level": "Control level",
    "case_level": "Case level",
    "feature": "Feature",
    "nearest_gene": "Nearest gene",
    "tss_distance": "From its TSS (bp)",
}
GENE_HEADINGS = {
    "gene": "Gene",
    "direction": "Direction",
    "dmrs": "Regions",
    "rate": "Share that differs",
    "q_value": "q-value",
    "p_value": "Rotation p-value",
}
TARGET_HEADINGS = {
    "name": "Region",
    "log2_fold": "log2 fold",
    "log2_fold_low": "95% from",
    "log2_fold_high": "to",
    "difference": "Difference",
    "difference_low": "95% from",
    "difference_high": "to",
    "p_value": "p-value",
    "q_value": "q-value",
    "carriers": "Carriers",
    "level_difference": "Difference in level",
}
SAMPLE_HEADINGS = {
    "sample": "Sample",
    "group": "Group",
    "reads": "Reads",
    "cpgs": "CpGs",
    "depth": "Depth",
    "mean_level": "Mean level",
    "size_factor": "Size factor",
    "efficiency": "Efficiency",
    "weight": "Weight",
    "correlation": "Mean correlation",
    "cpg_enrichment": "CpG enrichment",
}


@dataclass(frozen=True)
class GroupView:
    """One group of cases against the controls, as a view of the result folder."""

    run: RunFolder
    control: str
    case: str
    place: int | None
    """Among several."""

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.only(self.run[name])

    def only(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.filter(group=self.case).drop("group") if self.place else table

    def among(self, samples: pl.DataFrame) -> pl.DataFrame:
        return samples.filter(pl.col("group").is_in([self.control, self.case]))

    def titled(self, part: Plot | Table) -> Plot | Table:
        if not self.place:
            return part
        part = part._replace(title=f"{part.title}: {self.case}")
        return part._replace(name=f"{part.name}_{self.place}") if isinstance(part, Plot) else part


def describe(run: RunFolder) -> Report:
    control, *cases = groups = run.record["groups"]
    comparisons = [
        GroupView(run, control, case, place if cases[1:] else None)
        for place, case in enumerate(cases, 1)
    ]
    samples = pl.concat(run["samples"].filter(group=group) for group in groups)
    words = words_for(run)
    sample_rows = headed(
        samples.drop("reads", strict=False) if words.has_levels else samples, SAMPLE_HEADINGS
    )
    return Report(
        title=f"Methylation differences: {listed(cases)} against {control}",
        answer=[line for each in comparisons for line in _answer(each)],
        verdict=_verdict(run),
        results=[each.titled(part) for each in comparisons for part in _results(each, samples)],
        checks=[],
        inputs=[
            *_sample_plots(run, samples),
            Plot(
                "correlation",
                "How alike the samples are",
                f"Correlation of {words.profiles} in short windows. A dark row is a poor or "
                "mislabelled sample.",
                partial(sample_figures.correlation, run["correlations"], samples),
            ),
            Plot(
                "normalisation",
                words.facts_title,
                words.facts,
                partial(sample_figures.normalisation, samples, groups),
            ),
            Table("Samples", "From samples.tsv.", sample_rows),
        ],
        methods=methods(run),
        citations=[MAO_2014],
        samples=by_first_column(sample_rows),
    )


def _sample_plots(run: RunFolder, samples: pl.DataFrame) -> Iterator[Plot]:
    if "components" in run and len(samples) > 2:
        yield Plot(
            "components",
            "Principal components",
            f"Of {words_for(run).profiles} in the most variable windows, without regard to the "
            "groups. A sample among another group's may be mislabelled or, for a tumour, of low "
            "purity.",
            partial(sample_figures.components, run["components"], samples, run.record["groups"]),
        )
    if "copy_number" in run and "contigs" in run and len(run["copy_number"]):
        yield Plot(
            "copy_number",
            "Copy number",
            "The gains and losses of DNA that were allowed for, so that they are not called as "
            "methylation. copy_number.tsv has them all.",
            partial(sample_figures.copy_number, run["copy_number"], run["contigs"], samples),
        )


def _answer(comparison: GroupView) -> Iterator[str]:
    run, control, case = comparison.run, comparison.control, comparison.case
    dmrs, fdr = comparison["dmrs"], run.settings["fdr"]
    genome, unit = comparison["rates"].row(0, named=True), words_for(run).unit
    yield from shift_words(run.record, case)
    if not len(dmrs):
        yield (
            f"No region differs convincingly between {case} and {control}, in "
            f"{genome[unit.lower()]:,} usable {unit}. Small differences may need more replicates "
            "or reads."
        )
        return
    hyper = len(dmrs.filter(direction="hyper"))
    rate = f" at a false discovery rate of {percent(fdr)}" if has_q_values(run) else ""
    yield (
        f"{counted(len(dmrs), 'region differs', 'regions differ')}{rate}: {hyper:,} with more "
        f"methylation in {case} than in {control} (hyper), and {len(dmrs) - hyper:,} with less "
        f"(hypo). That is {percent(genome['rate'])} of the usable genome."
    )
    if "scale" in dmrs and len(wide := dmrs.filter(scale="wide")):
        bases = int((wide["end"] - wide["start"]).sum())
        yield (
            f"{counted(len(wide), 'of them is', 'of them are')} wide, over "
            f"{number(bases / 1e6)} Mb in all. A sharp region inside a wide one "
            "differs from the rest of it."
        )
    best = _top(dmrs).row(0, named=True)
    gene = f", near {best['nearest_gene']}," if best.get("nearest_gene") else ","
    if "difference" in best:
        change = (
            f"the level is {best['case_level']:.2f} in {case} and {best['control_level']:.2f} in "
            f"{control}"
        )
    else:
        way = "higher" if best["direction"] == "hyper" else "lower"
        change = f"the signal is {2 ** abs(best['log2_fold']):.1f} times {way} in {case}"
    yield f"The most convincing is {best['region']}{gene} where {change}."


def _verdict(run: RunFolder) -> Verdict:
    samples = run["samples"]
    sizes = samples.group_by("group", maintain_order=True).len()
    design = listed([f"{counted(size, 'sample')} of {group}" for group, size in sizes.rows()])
    reasons = [
        f"The comparison rests on {design}{design_words(run)}.",
        *limits(run),
        *run.record["notes"],
    ]
    amount, name = ("reads", "reads") if "reads" in samples else ("cpgs", "CpGs")
    reads, correlation = pl.col(amount), pl.col("correlation")
    shortfall = correlation.median() - correlation
    faults = {
        f"Far fewer {name} than the other samples": reads < LOW_READS * reads.median(),
        "Much less like the others than is usual here": shortfall > LOW_CORRELATION,
    }
    doubts = [
        f"{fault}: {listed(names)}."
        for fault, test in faults.items()
        if (names := samples.filter(test)["sample"].to_list())
    ]
    if sizes["len"].min() == 1:
        doubts.append("A group of one sample shows nothing of its own variation.")
    if not has_q_values(run):
        if run.settings["caller"]["name"] == "bimmer":
            doubts.append(
                "The published BIMMER ignores library size and variation between replicates, so "
                "it also finds regions between samples that do not differ."
            )
        headline = "These regions have no error rate: take them as a ranking only."
        return Verdict("unreliable", headline, [*doubts, *reasons])
    if doubts:
        return Verdict("caution", "Look at the samples before you rely on this.", doubts + reasons)
    if lacks_copy_number(run) and len(run["dmrs"]):
        return Verdict("caution", "These regions were not checked for copy number.", reasons)
    return Verdict("sound", "The groups have replicates, and no sample stands out.", reasons)


def _top(dmrs: pl.DataFrame) -> pl.DataFrame:
    region = pl.format("{}:{}-{}", "chrom", pl.col("start") + 1, "end")
    return dmrs.sort("rank").head(TOP_ROWS).with_columns(region=region)


def _results(comparison: GroupView, samples: pl.DataFrame) -> Iterator[Plot | Table]:
    if len(comparison["dmrs"]):
        yield from _found(comparison, comparison.among(samples))
    if "regions" in comparison.run:
        yield Table(
            "Your own regions",
            "The smallest p-values, each from a test of the region as given. regions.tsv has all.",
            headed(
                comparison["regions"].sort("p_value", nulls_last=True).head(TOP_ROWS),
                TARGET_HEADINGS,
            ),
        )


def _found(comparison: GroupView, samples: pl.DataFrame) -> Iterator[Plot | Table]:
    run, groups = comparison.run, (comparison.control, comparison.case)
    dmrs, words = comparison.only(run["dmrs"].with_row_index("dmr")), words_for(run)
    yield Plot(
        "directions",
        "Regions by direction",
        f"Hyper is more methylation in {groups[1]} than in {groups[0]}; hypo is less.",
        partial(region_figures.directions, dmrs, words),
    )
    if "contigs" in run:
        most = region_figures.MOST_CONTIGS
        yield Plot(
            "genome",
            "Where they lie",
            "Regions along each chromosome, hyper above the line and hypo below, on a square-root "
            "scale."
            + " Wide regions are tinted bands." * ("scale" in dmrs and "wide" in dmrs["scale"])
            + (f" Only the {most} longest are shown." * (len(run["contigs"]) > most)),
            partial(region_figures.genome, dmrs, run["contigs"]),
        )
        of_genes = "Give --genes for promoters, exons and gene bodies."
        if "genes" in run:
            of_genes = "A promoter is 2 kb either side of a TSS."
        yield Plot(
            "rates",
            "Rates by class of region",
            f"The share of usable {words.unit} that lie in a region. {of_genes}",
            partial(region_figures.rates, comparison["rates"], run["contigs"], words.unit),
        )
    if "dmr_samples" in run:
        yield Plot(
            "heat_map",
            "Regions by samples",
            f"{words.heat_map} in up to {sample_figures.HEAT_REGIONS} regions of each direction, "
            "which shows the cases that carry each. dmr_samples.tsv has all.",
            partial(_heat_map, comparison, samples),
        )
    if "top_regions" in run:
        signal = run["top_regions"].filter(pl.col("dmr").is_in(dmrs["dmr"].to_list()))
        yield Plot(
            "top_regions",
            "The top regions, sample by sample",
            words.top_regions,
            partial(
                region_figures.top_levels if words.has_levels else region_figures.top_regions,
                dmrs,
                signal,
                samples,
                groups,
            ),
        )
    yield Table(
        "The most convincing regions",
        "Regions are written as a genome browser takes them, counted from 1. dmrs.tsv has all.",
        headed(_top(dmrs), REGION_HEADINGS),
    )
    if "genes" in run and len(
        genes := comparison["genes"].filter(pl.col("dmrs") > 0).head(TOP_ROWS)
    ):
        yield Table(
            "Genes with the most change",
            "Each gene with its promoter. The rotation test asks whether it holds more change than "
            "other places of its size. genes.tsv has all.",
            headed(genes, GENE_HEADINGS),
        )


def _heat_map(comparison: GroupView, samples: pl.DataFrame) -> Figure:
    """The samples' columns go by place, since one may have been renamed."""
    names = comparison.run["samples"]["sample"].to_list()
    values = comparison["dmr_samples"][:, [3 + names.index(name) for name in samples["sample"]]]
    return sample_figures.heat_map(comparison["dmrs"], values.cast(pl.Float64), samples)

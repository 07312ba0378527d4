"""Each analysis is a function of `methloom`, as in `methloom.lineage(...)`."""

# `make generated` writes this file from the settings.
# fmt: off
# ruff: noqa: E501
# mypy: disable-error-code="empty-body"

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from methloom.api import File, Table, runs
from methloom.core.analysis import Result
from methloom.results import CompareResults, DmrResults, LineageResults, TreeResults

__all__ = ['compare', 'count', 'dmr', 'import_sample', 'lineage', 'score', 'simulate_bisulfite', 'simulate_capture', 'simulate_cells', 'simulate_lineage', 'tree']


@runs("compare")
def compare(
    *,
    samples: Table,
    out: File,
    reference: File | None = None,
    manifest: Table | None = None,
    reading: Mapping[str, Any] | None = None,
    regions: Table | None = None,
    tree: File | None = None,
    outgroup: Sequence[str] = (),
    exclude_chromosomes: Sequence[str] = (),
    report: bool = True,
    contaminant: str | None = None,
    suspect_samples: Literal['stop', 'drop', 'keep'] = 'stop',
    state_caller: Literal['read-counts', 'single-cell', 'thresholds'] | str | Mapping[str, Any] = 'read-counts',
    tree_builder: Literal['covariance'] | str | Mapping[str, Any] = 'covariance',
    sampler: Literal['maximum-likelihood', 'rjmcmc'] | str | Mapping[str, Any] = 'rjmcmc',
    tree_only: bool = False,
    inferred_tree: File | None = None,
    resume: bool = False,
    checkpoint_seconds: float = 60.0,
    model: Literal['iwe-sse', 'lyne', 'sse-only'] | str | Mapping[str, Any] = 'iwe-sse',
    null_model: Literal['iwe-sse', 'lyne', 'sse-only'] | str | Mapping[str, Any] = 'sse-only',
    site_model: Literal['iwe-sse', 'lyne', 'sse-only'] | str | Mapping[str, Any] = 'lyne',
    heldout_share: float = 0.1,
    test_replicates: int = 0,
    test_islands: int = 200,
    part: int | None = None,
    parts: int = 1,
    combine: Sequence[File] = (),
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> CompareResults:
    """Compare models with and without island-wide events, by their predictions of held-out CpGs.

    Args:
        samples: Sample sheet (CSV or TSV): sample, file; optionally node, parent, purity, sex,
            time, format.
        out: Folder for the results.
        reference: Genome FASTA, plain or gzipped. It settles strands and contexts, and is needed
            for reads without XM or MM tags.
        manifest: An array's manifest (Illumina's CSV), which gives its probes' positions.
        reading: How reads become counts. Keys: modification, chemistry, keep_duplicates, ignore,
            ignore_r2, ignore_3prime, ignore_3prime_r2, ambiguous_cgcg, min_mapping_quality,
            min_base_quality, min_call_probability.
        regions: CpG islands (BED or UCSC cpgIslandExt). By default they are found in the reference.
        tree: Rooted tree (Newick or NEXUS). Without it or a parent column, one is inferred.
        outgroup: Tips on which to root the tree. Otherwise a given tree keeps its root, and an
            inferred one is rooted at its midpoint.
        exclude_chromosomes: Chromosomes to leave out, such as chrX,chrY,chrM.
        report: Write report.html, figures and a MultiQC file.
        contaminant: The node whose cells are mixed into samples of purity below 1; by default, the
            root.
        suspect_samples: What to do about a sample that looks unconverted, inverted or empty, or
            that shares almost no CpG with the others.
        state_caller: How reads become evidence about a CpG's state. A name, or a dict of `name` and
            its settings.
        tree_builder: How the tree is inferred, if none is given. A name, or a dict of `name` and
            its settings.
        sampler: How the model is fitted. A name, or a dict of `name` and its settings.
        tree_only: Only infer the tree, for later runs to share.
        inferred_tree: Folder of a run with tree_only, on the same inputs and settings.
        resume: Carry on from the checkpoint in `out`, if any. With a higher sampler.target_ess,
            extend a finished run.
        checkpoint_seconds: Time between checkpoints.
        model: The model with island-wide events. A name, or a dict of `name` and its settings.
        null_model: The model without them. A name, or a dict of `name` and its settings.
        site_model: The model without islands. A name, or a dict of `name` and its settings.
        heldout_share: Share of the observations held out for scoring.
        test_replicates: Simulations for the test for events, such as 99; 0 skips it.
        test_islands: The test uses at most so many islands, chosen at random.
        part: Run only this part of the test, for a later run to combine.
        parts: The number of parts into which it is cut.
        combine: Folders of parts that were run apart, with the same inputs and settings.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("count")
def count(
    *,
    file: File,
    out: File,
    bin_size: int = 100,
    fragment_length: int = 200,
    min_mapq: int = 10,
    keep_duplicates: bool = False,
    reference: File | None = None,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Result:
    """Count one sample's MBD-seq or MeDIP-seq reads into a compact file that `dmr` reads.

    Args:
        file: Aligned reads: BAM, CRAM or BED, in any order.
        out: File for the counts.
        bin_size: Width of the bins that reads go in.
        fragment_length: Length to which a read without a proper mate is extended.
        min_mapq: Leave out reads of lower mapping quality.
        keep_duplicates: Count reads marked as duplicates too.
        reference: The genome, as FASTA. CRAM needs it.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("dmr")
def dmr(
    *,
    samples: Table,
    control: str,
    out: File,
    report: bool = True,
    bin_size: int = 100,
    fragment_length: int = 200,
    min_mapq: int = 10,
    keep_duplicates: bool = False,
    reference: File | None = None,
    manifest: Table | None = None,
    reading: Mapping[str, Any] | None = None,
    case: str | None = None,
    covariates: str | None = None,
    counts: Table | None = None,
    blacklist: Table | None = None,
    genes: Table | None = None,
    islands: Table | None = None,
    segments: Table | None = None,
    regions: Table | None = None,
    fdr: float = 0.05,
    caller: Literal['bimmer', 'fold-hmm'] | str | Mapping[str, Any] = 'fold-hmm',
    emission: Literal['auto', 'beta-binomial', 'categorical', 'negative-binomial', 'poisson'] | str | Mapping[str, Any] = 'auto',
    permutations: int = 9999,
    tracks: bool = True,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> DmrResults:
    """Find regions that differ between groups: bisulfite, long reads, arrays, MBD- or MeDIP-seq.

    Args:
        samples: Sheet with sample, group and file; optionally block, sex, age, format, input and
            size_factor.
        control: The group that the others are compared with.
        out: Folder for the results.
        report: Write report.html, figures and a MultiQC file.
        bin_size: Width of the bins that reads go in.
        fragment_length: Length to which a read without a proper mate is extended.
        min_mapq: Leave out reads of lower mapping quality.
        keep_duplicates: Count reads marked as duplicates too.
        reference: The genome, as FASTA. It gives CpG density, and settles strands and contexts.
            CRAM needs it, as do bisulfite reads without XM tags.
        manifest: An array's manifest (Illumina's CSV), which gives its probes' positions.
        reading: How reads become counts. Keys: modification, chemistry, keep_duplicates, ignore,
            ignore_r2, ignore_3prime, ignore_3prime_r2, ambiguous_cgcg, min_mapping_quality,
            min_base_quality, min_call_probability.
        case: Compare only this group with the control.
        covariates: Further columns of the sheet to allow for, separated by commas.
        counts: In place of files: a table of bin counts or of CpGs' levels, with positions and a
            column per sample.
        blacklist: BED of regions to leave out.
        genes: GTF, GFF3, BED12 or refGene, for annotation.
        islands: BED of CpG islands, for annotation.
        segments: Copy number as a SEG table: sample, chrom, start, end and log2 ratio.
        regions: BED of your own regions, to test each.
        fdr: Report regions up to this q-value.
        caller: The method. A name, or a dict of `name` and its settings.
        emission: Distribution of counts. A name, or a dict of `name` and its settings.
        permutations: Permutations in the test of each gene.
        tracks: Write bigWig tracks.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("import")
def import_sample(
    *,
    file: File,
    out: File,
    reference: File | None = None,
    manifest: Table | None = None,
    reading: Mapping[str, Any] | None = None,
    format: str | None = None,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Result:
    """Turn one sample's methylation calls or reads into compact counts at CpGs.

    Args:
        file: One sample's per-cytosine table, BAM or CRAM.
        out: The file to write, such as sample.cpg.
        reference: Genome FASTA, plain or gzipped. It settles strands and contexts, and is needed
            for reads without XM or MM tags.
        manifest: An array's manifest (Illumina's CSV), which gives its probes' positions.
        reading: How reads become counts. Keys: modification, chemistry, keep_duplicates, ignore,
            ignore_r2, ignore_3prime, ignore_3prime_r2, ambiguous_cgcg, min_mapping_quality,
            min_base_quality, min_call_probability.
        format: A reader from `methloom plugins`; by default, told by the content.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("lineage")
def lineage(
    *,
    samples: Table,
    out: File,
    reference: File | None = None,
    manifest: Table | None = None,
    reading: Mapping[str, Any] | None = None,
    regions: Table | None = None,
    tree: File | None = None,
    outgroup: Sequence[str] = (),
    exclude_chromosomes: Sequence[str] = (),
    report: bool = True,
    contaminant: str | None = None,
    suspect_samples: Literal['stop', 'drop', 'keep'] = 'stop',
    state_caller: Literal['read-counts', 'single-cell', 'thresholds'] | str | Mapping[str, Any] = 'read-counts',
    tree_builder: Literal['covariance'] | str | Mapping[str, Any] = 'covariance',
    sampler: Literal['maximum-likelihood', 'rjmcmc'] | str | Mapping[str, Any] = 'rjmcmc',
    tree_only: bool = False,
    inferred_tree: File | None = None,
    resume: bool = False,
    checkpoint_seconds: float = 60.0,
    model: Literal['iwe-sse', 'lyne', 'sse-only'] | str | Mapping[str, Any] = 'iwe-sse',
    genes: Table | None = None,
    calls: Literal['levels', 'iwe'] = 'levels',
    min_change: float = 0.1,
    global_change: Literal['auto', 'on', 'off'] = 'auto',
    site_states: bool = False,
    chain: int | None = None,
    combine: Sequence[File] = (),
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> LineageResults:
    """Infer branch lengths and island-wide events along a cell-lineage tree.

    Args:
        samples: Sample sheet (CSV or TSV): sample, file; optionally node, parent, purity, sex,
            time, format.
        out: Folder for the results.
        reference: Genome FASTA, plain or gzipped. It settles strands and contexts, and is needed
            for reads without XM or MM tags.
        manifest: An array's manifest (Illumina's CSV), which gives its probes' positions.
        reading: How reads become counts. Keys: modification, chemistry, keep_duplicates, ignore,
            ignore_r2, ignore_3prime, ignore_3prime_r2, ambiguous_cgcg, min_mapping_quality,
            min_base_quality, min_call_probability.
        regions: CpG islands (BED or UCSC cpgIslandExt). By default they are found in the reference.
        tree: Rooted tree (Newick or NEXUS). Without it or a parent column, one is inferred.
        outgroup: Tips on which to root the tree. Otherwise a given tree keeps its root, and an
            inferred one is rooted at its midpoint.
        exclude_chromosomes: Chromosomes to leave out, such as chrX,chrY,chrM.
        report: Write report.html, figures and a MultiQC file.
        contaminant: The node whose cells are mixed into samples of purity below 1; by default, the
            root.
        suspect_samples: What to do about a sample that looks unconverted, inverted or empty, or
            that shares almost no CpG with the others.
        state_caller: How reads become evidence about a CpG's state. A name, or a dict of `name` and
            its settings.
        tree_builder: How the tree is inferred, if none is given. A name, or a dict of `name` and
            its settings.
        sampler: How the model is fitted. A name, or a dict of `name` and its settings.
        tree_only: Only infer the tree, for later runs to share.
        inferred_tree: Folder of a run with tree_only, on the same inputs and settings.
        resume: Carry on from the checkpoint in `out`, if any. With a higher sampler.target_ess,
            extend a finished run.
        checkpoint_seconds: Time between checkpoints.
        model: The model of change. A name, or a dict of `name` and its settings.
        genes: GTF, GFF3, BED or refGene, to give each event's nearest gene.
        calls: What events.tsv lists: moves of a region's level in the reads, or the model's
            island-wide events, however small.
        min_change: The least move of a region's level to be called.
        global_change: Report a change that most regions share once, as genome-wide, and call only
            moves beyond it. Turn it off for regions chosen because they differ; `auto` does for
            dmrs.bed.
        site_states: Write every CpG's state probabilities at every node.
        chain: Run only this chain, for a later run to combine.
        combine: Folders of chains that were run apart, with the same inputs and settings.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("score")
def score(
    *,
    truths: Table,
    results: Table,
    out: File,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Result:
    """Check fits of simulated lineage studies: do their 95% intervals cover the truth?

    Args:
        truths: A folder of folders that `simulate lineage` wrote.
        results: A folder of `lineage` results, each named like its truth.
        out: Folder for the results.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("simulate bisulfite")
def simulate_bisulfite(
    *,
    out: File,
    cpgs: int = 100000,
    controls: int = 3,
    cases: int = 3,
    depth: float = 15.0,
    variation: float = 0.3,
    dmrs: int = 100,
    blocks: int = 2,
    shift: float = 0.0,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Result:
    """Simulate two groups' per-CpG counts for `dmr`, as input files with their truth.

    Args:
        out: Folder for the results.
        cpgs: CpGs, on chr1.
        controls: Control samples.
        cases: Case samples.
        depth: Mean reads at a CpG.
        variation: SD of the log odds between replicates.
        dmrs: Sharp regions, of 10 to 50 CpGs.
        blocks: Wide losses, of 1,000 to 4,000 CpGs.
        shift: Added to the cases' log odds at every CpG.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("simulate capture")
def simulate_capture(
    *,
    out: File,
    bins: int = 200000,
    controls: int = 5,
    cases: int = 5,
    differential_entry: float = 0.002,
    differential_stay: float = 0.9,
    methylation_stay: float = 0.98,
    weight: float = 0.1,
    unmethylated_mean: float = 0.5,
    methylated_mean: float = 4.0,
    dispersion: float = 0.2,
    noise: float = 0.5,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Result:
    """Simulate MBD-seq bin counts from BIMMER's model, as input files with their truth.

    Args:
        out: Folder for the results.
        bins: Bins of 100 bp.
        controls: Control samples.
        cases: Case samples.
        differential_entry: Chance per bin that a differential run begins.
        differential_stay: Chance per bin that a differential run goes on.
        methylation_stay: Chance per bin that a group keeps its state.
        weight: The mixing weight, alpha, of the control state.
        unmethylated_mean: Mean count of an unmethylated bin.
        methylated_mean: Mean count of a methylated bin.
        dispersion: Negative binomial dispersion of those counts.
        noise: Mean of the Poisson noise added to each count.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("simulate cells")
def simulate_cells(
    *,
    out: File,
    cells: int = 64,
    clones: int = 8,
    cpgs: int = 200000,
    coverage: float = 0.2,
    rate: float = 0.02,
    types: int = 1,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Result:
    """Write sparse single-cell methylomes as ordinary input files, with their tree and clones.

    Args:
        out: Folder for the results.
        cells: Number of cells.
        clones: Number of clones.
        cpgs: Number of CpGs.
        coverage: Reads per CpG in the median cell.
        rate: Redraws of an allele's CpG in one division.
        types: Cell types, which cut across the clones.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("simulate lineage")
def simulate_lineage(
    *,
    out: File,
    tree: File | None = None,
    tips: int | None = None,
    sampled: Literal['all', 'tips'] | None = None,
    islands: int = 100,
    min_sites: int = 10,
    max_sites: int = 200,
    depth: float = 30.0,
    missing: float = 0.0,
    replicates: int = 1,
    model: Literal['iwe-sse', 'lyne', 'sse-only'] | str | Mapping[str, Any] = 'iwe-sse',
    from_priors: bool = False,
    iwe_rate: float = 0.3,
    gamma_shape: float = 3.0,
    invariant_share: float = 0.2,
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> Result:
    """Write a simulated lineage study as ordinary input files, with its truth.

    Args:
        out: Folder for the results.
        tree: Tree to simulate on, with or without lengths; by default, 13 blood cell types.
        tips: Use a random tree with so many tips.
        sampled: The nodes to sample; by default, the tips of a random tree and all of any other.
        islands: Number of islands.
        min_sites: Fewest CpGs in an island.
        max_sites: Most CpGs in an island.
        depth: Mean reads per CpG.
        missing: Share of CpGs without reads, in each sample.
        replicates: Samples of each sampled node.
        model: The model of change. What it fixes stays fixed. A name, or a dict of `name` and its
            settings.
        from_priors: Draw the parameters from the model's priors, in place of the three values
            below.
        iwe_rate: Island-wide events per island and unit length.
        gamma_shape: Shape of the gamma distribution of the CpGs' rates.
        invariant_share: Share of CpGs without single-site events.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """


@runs("tree")
def tree(
    *,
    samples: Table,
    out: File,
    reference: File | None = None,
    manifest: Table | None = None,
    reading: Mapping[str, Any] | None = None,
    report: bool = True,
    outgroup: Sequence[str] = (),
    exclude_chromosomes: Sequence[str] = (),
    suspect_samples: Literal['drop', 'keep'] = 'drop',
    tree_builder: Literal['covariance'] | str | Mapping[str, Any] = 'covariance',
    overwrite: bool = False,
    preset: Literal['paper'] | None = None,
    seed: int = 1,
    threads: int | None = None,
) -> TreeResults:
    """Infer the tree and the clones of single cells, bulk samples or arrays.

    Args:
        samples: Sample sheet (CSV or TSV): sample, file; optionally cell_type, format.
        out: Folder for the results.
        reference: Genome FASTA, plain or gzipped. It settles strands and contexts, and is needed
            for reads without XM or MM tags.
        manifest: An array's manifest (Illumina's CSV), which gives its probes' positions.
        reading: How reads become counts. Keys: modification, chemistry, keep_duplicates, ignore,
            ignore_r2, ignore_3prime, ignore_3prime_r2, ambiguous_cgcg, min_mapping_quality,
            min_base_quality, min_call_probability.
        report: Write report.html, figures and a MultiQC file.
        outgroup: Samples on which to root the tree; by default, its midpoint is the root.
        exclude_chromosomes: Chromosomes to leave out, such as chrX,chrY,chrM.
        suspect_samples: What to do about a sample that shares too few CpGs with the others, or
            whose levels are unrelated to theirs.
        tree_builder: How the tree is inferred. A name, or a dict of `name` and its settings.
        overwrite: Replace earlier results at `out`.
        preset: Use the published method's choices in place of the defaults.
        seed: Seed of all random numbers.
        threads: Threads to use; by default, the CPUs given.
    """

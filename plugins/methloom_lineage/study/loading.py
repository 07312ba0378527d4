"""Putting a lineage study together: the sheet, the tree, and every sample's calls."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from methloom.calls.counts import counts_in_windows
from methloom.calls.levels import joined_levels, levels_in_windows
from methloom.calls.sources import Opened, account_for_samples, by_file, kind_of_calls, open_samples
from methloom.calls.states import states_by_island, states_in_windows
from methloom.calls.windows import Windows
from methloom.core.analysis import Job
from methloom.core.data import CalledStates, Islands, Levels, ReadCounts, Sample, Study, Tree
from methloom.core.errors import InputError, suggestion
from methloom.core.readers import CountReader, LevelReader, Source, StateCalls, StateReader
from methloom.genome.contigs import contig_key
from methloom.genome.losses import listed
from methloom.genome.reference import references_shared
from methloom.genome.regions import read_regions
from methloom.text.sheet import LINEAGE_COLUMNS, SEX_COLUMNS, Row, Sheet, name_key, read_sheet
from methloom.trees.reading import all_named, node_of, read_tree, stated_parents, tree_from_parents
from methloom.trees.rerooting import rerooted
from methloom_lineage.study.inputs import LineageInputs

LEAST_PURITY = 0.05


def load_study(inputs: LineageInputs, job: Job, need_islands: bool) -> Study:
    """The small files come first, so that a slip in one is reported before the long read."""
    sheet = read_sheet(inputs.samples, job, optional=LINEAGE_COLUMNS, covariates=SEX_COLUMNS)
    # With a parent column, a row without a file places an unobserved node.
    rows = [row for row in sheet.rows if row["file"] or "parent" not in sheet.columns]
    if "file" not in sheet.columns or not rows:
        raise InputError("needs a column 'file' with each sample's calls or reads", sheet.path)
    is_known = inputs.tree is not None or "parent" in sheet.columns
    tree = _tree(inputs.tree, inputs.outgroup, sheet, job) if is_known else _star(rows)
    nodes = _nodes(rows, tree)
    if is_known:
        _note_unobserved(tree, set(nodes), job)
    facts = [(row.number("time"), _purity(row), row.sex()) for row in rows]
    job.inputs += filter(None, [inputs.reference])
    calls: Sequence[ReadCounts | Levels | CalledStates]
    with references_shared():
        opened = open_samples(rows, inputs, job)
        if (kind := kind_of_calls(opened)) is StateReader:
            islands, calls = _states(opened, inputs, job, need_islands)
        elif kind is LevelReader:
            islands, calls = _levels(opened, inputs, job, need_islands)
        else:
            islands, calls = _counts(opened, inputs, job)
    account_for_samples(opened, job)
    samples = map(Sample, opened, nodes, calls, *zip(*facts, strict=True), strict=True)
    return Study(tree, islands, tuple(samples), is_known)


def _purity(row: Row) -> float:
    text = row["purity"]
    purity = replace(row, cells={"purity": text.removesuffix("%").strip()}).number("purity")
    if purity is None:
        return 1.0
    purity /= 100 if text.endswith("%") else 1
    if not LEAST_PURITY <= purity <= 1:
        raise row.error(
            f"purity '{text}' is not a share from {LEAST_PURITY} to 1, as 0.4 or 40% is"
        )
    return purity


def _tree(path: Path | None, outgroup: Sequence[str], sheet: Sheet, job: Job) -> Tree:
    if path is None:
        tree = tree_from_parents(sheet)
        tree = rerooted(tree, outgroup) if outgroup else tree
        return replace(tree, names=all_named(tree.names, tree.parents))
    tree = read_tree(path, [node_of(row) for row in sheet.rows], job, outgroup)
    branches = {(tree.names[parent], tree.names[node]) for node, parent in enumerate(tree.parents)}
    branches.discard((tree.names[-1], tree.names[0]))
    for node, (parent, row) in stated_parents(sheet).items():
        if (parent, node) not in branches:
            raise row.error(f"{path.name} does not have '{parent}' as the parent of '{node}'")
    return tree


def _star(rows: Sequence[Row]) -> Tree:
    tips = sorted({name_key(node_of(row)): node_of(row) for row in rows}.values())
    parents = (-1, *[0] * len(tips))
    return Tree(all_named(["", *tips], parents), parents)


def _nodes(rows: Sequence[Row], tree: Tree) -> list[int]:
    index = {name_key(name): node for node, name in enumerate(tree.names)}
    if strays := [row for row in rows if name_key(node_of(row)) not in index]:
        first, *others = sorted(strays, key=lambda row: row.line)
        node, placed = node_of(first), {name_key(node_of(row)) for row in rows}
        free = [name for name in tree.names if name_key(name) not in placed]
        cause = f"'{node}' is not in the tree. {suggestion(node, free or tree.names)}"
        if names := [f"'{each}'" for each in dict.fromkeys(map(node_of, others)) if each != node]:
            cause += f" Nor are these: {', '.join(names)}."
            cause += f" Nodes without a sample: {', '.join(map(repr, free)) or 'none'}."
        remedy = "" if first["node"] else " A 'node' column can place replicates on one node."
        raise first.error(cause + remedy)
    return [index[name_key(node_of(row))] for row in rows]


def _note_unobserved(tree: Tree, nodes: set[int], job: Job) -> None:
    unobserved = [name for node, name in enumerate(tree.names) if node not in nodes]
    job.facts["unobserved_nodes"] = unobserved
    if unobserved:
        job.note(f"Nodes with no sample, treated as unobserved: {listed(unobserved)}.")


def _counts(opened: Opened, inputs: LineageInputs, job: Job) -> tuple[Islands, list[ReadCounts]]:
    streams = []
    for source, reader in opened.values():
        assert isinstance(reader, CountReader)
        streams.append((source, reader.read(source)))
    return counts_in_windows(streams, _windows(inputs, job), job)


def _levels(
    opened: Opened, inputs: LineageInputs, job: Job, need_islands: bool
) -> tuple[Islands, list[Levels]]:
    windows = _windows(inputs, job) if inputs.regions or inputs.reference else None
    joined = joined_levels(opened, inputs, job, inputs.exclude_chromosomes)
    if (windows or need_islands) and not joined.places:
        raise InputError(
            "gives no positions, and they are needed to put CpGs into regions. Add the columns "
            "'chrom' and 'pos', or give the array's --manifest. `methloom tree` and `lineage "
            "--model lyne` need none.",
            next(iter(opened.values()))[0].path,
        )
    if windows or need_islands:
        return levels_in_windows(joined, opened, windows or _windows(inputs, job))
    islands = Islands(("all",), np.array([0, joined.count]), None, np.arange(joined.count))
    return islands, [Levels(joined.dense(sample)) for sample in opened]


def _states(
    opened: Opened, inputs: LineageInputs, job: Job, need_islands: bool
) -> tuple[Islands, list[CalledStates]]:
    called: dict[str, tuple[Source, StateCalls]] = {}
    for sharing in by_file(opened):
        source, reader = opened[sharing[0]]
        assert isinstance(reader, StateReader)
        calls = reader.read(source, sharing)
        called |= {name: (opened[name][0], calls) for name in sharing}
    called = {sample: called[sample] for sample in opened}

    placed = all(calls.positions is not None for _, calls in called.values())
    source, calls = next(iter(called.values()))
    if placed and (inputs.regions or (inputs.reference and not calls.islands)):
        return states_in_windows(called, _windows(inputs, job), job)
    if not calls.islands and (need_islands or inputs.regions):
        raise InputError(
            "does not say which island each CpG is in. Add an 'island' column, or give "
            "'chrom' and 'pos' columns and --regions. `lineage --model lyne` needs no islands.",
            source.path,
        )
    regions = (inputs.regions, read_regions(inputs.regions, job)) if inputs.regions else None
    return states_by_island(called, regions, inputs.exclude_chromosomes, job)


def _windows(inputs: LineageInputs, job: Job) -> Windows:
    if path := inputs.regions:
        regions = read_regions(path, job)
    elif path := inputs.reference:
        from methloom.genome.island_search import find_islands

        regions = find_islands(path)
        job.note(f"Found {len(regions):,} CpG islands in {path.name}.")
    else:
        raise InputError("islands are needed: give --regions, or --reference to find them in")
    chroms = set(map(contig_key, {region.chrom for region in regions}))
    if idle := [name for name in inputs.exclude_chromosomes if contig_key(name) not in chroms]:
        job.note(f"Chromosomes to leave out that have no region anyway: {listed(idle)}.")
    return Windows(regions, path, inputs.exclude_chromosomes, job)

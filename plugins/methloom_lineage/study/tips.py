"""A study without a tree: its nodes become the tips of an inferred one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import ReadCounts, Sample, Study, Tree
from methloom.core.lineage import Floats
from methloom.core.trees import Methylome, Methylomes, TreeBuilder
from methloom.trees.inference import infer_tree
from methloom_lineage.reads import site_reads
from methloom_lineage.study.purity import purified


class Inference(NamedTuple):
    """An inferred tree as plain data, so that run.json can pass it on to other runs."""

    names: Sequence[str]
    parents: Sequence[int]
    support: Sequence[float | None]
    notes: Sequence[str]
    warnings: Sequence[str]
    facts: dict[str, Any]

    def retell(self, job: Job) -> None:
        for note in self.notes:
            (job.warn if note in self.warnings else job.note)(note)
        job.facts.update(self.facts)

    @property
    def tree(self) -> Tree:
        return Tree(tuple(self.names), tuple(self.parents))

    @property
    def support_by_node(self) -> Floats:
        return np.array(self.support, float)


def placed_on(tree: Tree, study: Study) -> Study:
    """The study on this tree, less the samples that it lacks."""
    place, names = {name: node for node, name in enumerate(tree.names)}, study.tree.names
    samples = [each for each in study.samples if names[each.node] in place]
    placed = tuple(replace(each, node=place[names[each.node]]) for each in samples)
    return replace(study, tree=tree, samples=placed, tree_is_known=True)


def inferred(
    study: Study,
    builder: TreeBuilder,
    outgroup: Sequence[str],
    keep_poor: bool,
    seed: int,
    job: Job,
) -> Inference:
    by_node: dict[str, list[Sample]] = {}
    for sample in purified(study):
        by_node.setdefault(study.tree.names[sample.node], []).append(sample)
    tips = [_pooled(name, by_node[name]) for name in sorted(by_node)]
    methylomes = Methylomes(tips, int(study.islands.offsets[-1]), _gaps(study))
    earlier_notes, earlier_facts = len(job.notes), set(job.facts)
    found = infer_tree(builder, methylomes, outgroup, seed, job, keep_poor)
    if not outgroup:
        job.note(
            "The tree was inferred, and rooted at its midpoint. The data cannot place the root, "
            "and the direction of every change depends on it. Give --outgroup to fix it."
        )
    support = [None if np.isnan(each) else each for each in found.support.tolist()]
    notes = job.notes[earlier_notes:]
    warnings = [note for note in notes if note in job.warnings]
    facts = {key: value for key, value in job.facts.items() if key not in earlier_facts}
    return Inference(found.tree.names, found.tree.parents, support, notes, warnings, facts)


def _pooled(name: str, replicates: Sequence[Sample]) -> Methylome:
    methylated, depth = np.sum([site_reads(each, slice(None)) for each in replicates], axis=0)
    sites = np.flatnonzero(depth).astype(np.uint32)
    if isinstance(replicates[0].calls, ReadCounts):
        return Methylome(name, sites, methylated[sites], depth[sites].astype(np.uint32))
    return Methylome(name, sites, methylated[sites] / depth[sites])


def _gaps(study: Study) -> NDArray[np.uint16] | None:
    """Each region is far from the next. A plain table has neither regions nor an order."""
    islands, far = study.islands, np.iinfo(np.uint16).max
    if len(islands.names) == 1 and not islands.loci:
        return None
    positions = np.arange(islands.offsets[-1]) if islands.positions is None else islands.positions
    gaps = np.abs(np.diff(positions, prepend=0)).clip(max=far).astype(np.uint16)
    gaps[islands.offsets[:-1]] = far
    return gaps

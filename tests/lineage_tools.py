"""Slow, obvious twins of the lineage kernels, and builders of small problems."""

import itertools
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from scipy import stats
from scipy.linalg import expm
from scipy.special import logsumexp

from methloom import hookimpl
from methloom.core.analysis import Job, configure
from methloom.core.configuration import build
from methloom.core.data import CalledStates, Islands, Tree
from methloom.core.lineage import Evidence, Model
from methloom.core.registry import Registry
from methloom.core.sampling import Run, Sampler
from methloom.phylo.histories import END
from methloom.phylo.simulation import simulate_states

KERNEL_PAIRS = list(itertools.product(["f81", "gtr", "gain-loss"], ["minimal-change", "redraw"]))


@cache
def installed():
    return Registry.installed()


def registry_with(*plugins):
    class Package:
        @hookimpl
        def methloom_plugins(self):
            return plugins

    registry = Registry.installed()
    registry.register(Package())
    return registry


def plugin(interface, name, registry=None, **settings):
    registry = registry or installed()
    return build(registry.get(interface, name), settings, registry)


def process_of(name="iwe-sse", registry=None, **settings):
    return plugin(Model, name, registry, **settings).process()


def fit(process, evidence, seed=1, sampler="rjmcmc", needs_states=False, **settings):
    run = Run(seed, Job(installed()), needs_states=needs_states)
    return plugin(Sampler, sampler, **settings).fit(process, evidence, run)


def evidence_of(parents, sizes, likelihoods):
    tree = Tree(tuple(f"n{node}" for node in range(len(parents))), tuple(parents))
    islands = Islands(tuple(f"i{k}" for k in range(len(sizes))), np.r_[0, np.cumsum(sizes)])
    return Evidence(
        tree, islands, {node: each.astype(np.float32) for node, each in likelihoods.items()}
    )


def random_parents(nodes, rng):
    """Any rooted tree in preorder: each node hangs from somewhere on the path to the last one."""
    parents, path = [-1], [0]
    for node in range(1, nodes):
        path = path[: rng.integers(1, len(path) + 1)]
        parents.append(path[-1])
        path.append(node)
    return parents


def random_likelihoods(sites, rng):
    """A mix of soft evidence, hard calls and missing sites."""
    kinds = [
        rng.dirichlet([0.3] * 3, sites),
        np.eye(3)[rng.integers(3, size=sites)],
        np.ones((sites, 3)),
    ]
    chosen = np.choose(rng.integers(3, size=(sites, 1)), kinds)
    return chosen / chosen.max(axis=1, keepdims=True)


def random_history(nodes, events, rng):
    """Rows (node, position, u, p, m): the root, then the events."""
    places = sorted((rng.integers(1, nodes), rng.random()) for _ in range(events))
    return np.array([(*place, *rng.dirichlet([1] * 3)) for place in [(0, 0), *places]])


def closed(*histories):
    return np.vstack([part for history in histories for part in (history, [END, 0, 0, 0, 0])])


def filled(function, first, second):
    matrix = np.zeros((3, 3))
    function(first, second, matrix)
    return matrix


def rate_classes(shape, invariant_share):
    cuts = stats.gamma.ppf([0, 1 / 3, 2 / 3, 1], shape)
    rates = np.r_[0, 3 * np.diff(stats.gamma.cdf(cuts, shape + 1))]
    return rates, np.r_[invariant_share, [(1 - invariant_share) / 3] * 3]


def branch_matrices(process, parents, history, lengths, kernel, rate):
    """Equation 7 of the paper, with a matrix exponential between each two events."""
    frequencies, matrices = {0: history[0, 2:]}, {}
    for node in range(1, len(parents)):
        current, now, matrix = frequencies[parents[node]], 0, np.eye(3)
        for _, position, *new in [*history[history[:, 0] == node], (node, 1)]:
            rates = filled(process.substitution.fill_rates, current, kernel)
            matrix = matrix @ expm(rates * rate * lengths[node] * (position - now))
            if new:
                matrix = matrix @ filled(process.iwe_kernel.fill_jump, current, np.array(new))
                current, now = np.array(new), position
        frequencies[node], matrices[node] = current, matrix
    return matrices


def enumerated(parents, likelihoods, root, matrices):
    """Each site's log-likelihood, as a sum over every assignment of states to nodes."""
    total = 0
    for states in itertools.product(range(3), repeat=len(parents)):
        chance = root[states[0]] * np.prod(
            [m[states[parents[n]], states[n]] for n, m in matrices.items()]
        )
        total = total + chance * np.prod(
            [each[:, states[n]] for n, each in likelihoods.items()], axis=0
        )
    with np.errstate(divide="ignore"):
        return np.log(total)


def pruned_in_logs(parents, likelihoods, root, matrices):
    """The same by pruning, in logs, for trees too large to enumerate."""
    sites = len(next(iter(likelihoods.values())))
    with np.errstate(divide="ignore"):
        inside = [
            np.log(likelihoods.get(n, np.ones((sites, 3))).astype(float))
            for n in range(len(parents))
        ]
        for node in range(len(parents) - 1, 0, -1):
            inside[parents[node]] += logsumexp(
                np.log(matrices[node].clip(0)) + inside[node][:, None, :], axis=2
            )
        return logsumexp(inside[0] + np.log(root), axis=1)


def slow_log_likelihood(process, evidence, histories, values, method=enumerated):
    parents, offsets = evidence.tree.parents, evidence.islands.offsets
    rates, weights = rate_classes(values.gamma_shape, values.invariant_share)
    total = 0
    for history, start, stop in zip(histories, offsets, offsets[1:], strict=False):
        likelihoods = {
            node: each[start:stop].astype(float) for node, each in evidence.likelihoods.items()
        }
        by_class = [
            method(
                parents,
                likelihoods,
                history[0, 2:],
                branch_matrices(process, parents, history, values.lengths, values.kernel, rate),
            )
            for rate in rates
        ]
        total += logsumexp(by_class, b=weights[:, None], axis=0).sum()
    return total


def methloom_command(*arguments, **options):
    command = [sys.executable, "-m", "methloom", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def study_files(folder, tree="tree.nwk"):
    return {
        "samples": folder / "samples.csv",
        "regions": folder / "islands.bed",
        "tree": folder / tree,
    }


def as_flags(settings):
    return [text for key, value in settings.items() for text in (f"--{key}", str(value))]


def table(path):
    return pl.read_csv(path, separator="\t", infer_schema_length=None)


def generate(workloads, folder, *arguments):
    """A study from the independent generator."""
    command = [sys.executable, workloads / "make_lineage.py", folder, *map(str, arguments)]
    subprocess.run(command, check=True)
    return study_files(folder)


def splits_of(parents):
    """Each inner split, as the side without the first tip, with a node that makes it."""
    tips = frozenset(parents) - set(parents.values())
    below = {}
    for tip in tips:
        node = tip
        while (node := parents.get(node)) is not None:
            below[node] = below.get(node, frozenset()) | {tip}
    sides = {tips - side if min(tips) in side else side: node for node, side in below.items()}
    return {side: node for side, node in sides.items() if 1 < len(side) < len(tips) - 1}


def evidence_from(files, **settings):
    analysis = configure("lineage", [files, {"out": "unused"}, settings], installed())
    return analysis.prepare(Job(installed()), need_islands=False).evidence()


def blood(real_data):
    return study_files(real_data / "bock2012_mouse_rrbs", "blood.nwk")


def lyne_states(real_data, folder):
    """The table of real states that comes without islands."""
    data = real_data / "lyne_bock2012_states"
    names = pl.read_csv(data / "states.tsv.gz", separator="\t", n_rows=0).columns
    pl.DataFrame({"sample": names, "file": str(data / "states.tsv.gz")}).write_csv(
        folder / "states.csv"
    )
    return {"samples": folder / "states.csv", "tree": data / "blood.nwk"}


def simulated(process, tree, lengths, values, sizes, rng, observed=None, **options):
    """Evidence of the true states, and the events."""
    offsets = np.r_[0, np.cumsum(sizes)]
    states, events = simulate_states(
        process, tree, np.array(lengths, float), values, offsets, rng, **options
    )
    nodes = range(len(states)) if observed is None else observed
    likelihoods = {node: CalledStates(states[node]).likelihoods() for node in nodes}
    return replace(evidence_of(tree.parents, sizes, likelihoods), tree=tree), events

"""The methods paragraph, from a run's settings."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from methloom.report.folder import RunFolder
from methloom.report.wording import CAPRA_2014, GROSSER_2020, counted, listed
from methloom_lineage.outputs import CALL_Q

ModelSettings = Mapping[str, Any]

MODELS = {
    "iwe-sse": "the IWE-SSE model of single-site and island-wide events (Grosser and Metzler 2020)",
    "sse-only": "the SSE-only model, which has no island-wide events (Grosser and Metzler 2020)",
    "lyne": "the independent-sites model lyne (Capra and Kostka 2014)",
}
CALLERS = {
    "read-counts": "Each CpG's reads were weighed under a beta-binomial distribution for each of "
    "three states (unmethylated, partial, methylated), fitted to each sample.",
    "thresholds": "CpGs with at least {min_depth} reads were called unmethylated below a level of "
    "{unmethylated_below:g}, methylated above {methylated_above:g}, and otherwise partial.",
    "single-cell": "A lone cell's CpGs were called by the majority of their reads. Cells on one "
    "node were pooled, and called unmethylated below a level of {unmethylated_below:g}, "
    "methylated above {methylated_above:g}, and otherwise partial.",
}
LEARNED = {"learned": "at the root and in events", "learned-root": "at the root"}
ROOTS = {"midpoint": "at its midpoint", "outgroup": "on the outgroup"}


def model_name(model: ModelSettings) -> str:
    return MODELS.get(model["name"], f"the model '{model['name']}'")


def citations(models: Iterable[ModelSettings]) -> list[str]:
    works = (CAPRA_2014 if model["name"] == "lyne" else GROSSER_2020 for model in models)
    return list(dict.fromkeys(works))


def of_study(run: RunFolder, nodes: int) -> Iterator[str]:
    yield (
        f"Methylation was analysed on a tree of {nodes} nodes with methloom "
        f"{run.record['versions']['methloom']} (seed {run.settings['seed']})."
    )
    if "levels" in run:
        caller, unknown = run.settings["state_caller"], "States were called by '{name}'."
        yield CALLERS.get(caller["name"], unknown).format(**caller)
    if rooting := run.record.get("rooting"):
        yield f"The tree was inferred from the samples, and rooted {ROOTS[rooting]}."
        yield from run.record.get("tree_method", [])


def of_lineage(run: RunFolder) -> str:
    of_fit = *of_study(run, len(run["branches"]) + 1), *_of_model(run), _of_sampler(run)
    return " ".join([*of_fit, *_of_levels(run)])


def _of_levels(run: RunFolder) -> Iterator[str]:
    if "exceeds_noise" in run["branches"]:
        yield (
            "Each region's methylation level was reconstructed along the tree by an empirical "
            "Bayes model of small steps and rare large ones, with noise from reads and replicates."
        )
        is_global = "global_change" in run["branches"]
        yield (
            f"A switch was called where a level moved by {run.settings['min_change']:g} or more"
            f"{', and as far beyond the genome-wide shift of its branch' * is_global}, at a false "
            f"discovery rate of {CALL_Q}."
        )
    if "samples" in run and "purity" in run["samples"]:
        yield "Samples were corrected for their stated purities."


def _of_model(run: RunFolder) -> Iterator[str]:
    model = run.settings["model"]
    nouns = {"substitution": "rate matrix", "iwe_kernel": "event kernel"}
    kernels = [f"the {model[key]['name']} {noun}" for key, noun in nouns.items() if key in model]
    yield f"Change followed {model_name(model)}{', with ' if kernels else ''}{listed(kernels)}."
    if where := LEARNED.get(model.get("frequency_prior", "")):
        components = counted(len(run["frequency_prior"]), "Dirichlet component")
        yield f"The prior of islands' state frequencies {where} was learned ({components})."
    if model.get("branch_rates"):
        yield "Each branch had its own rate of events, under a hierarchical gamma prior."


def _of_sampler(run: RunFolder) -> str:
    sampler, chains = run.settings["sampler"]["name"], run.chains()
    return {
        "rjmcmc": "The posterior was sampled by reversible-jump and Hamiltonian Monte Carlo, in "
        f"{counted(len(chains), 'chain')} with {sum(map(len, chains)):,} draws after warm-up. "
        "Estimates are posterior means with 95% credible intervals.",
        "maximum-likelihood": "Estimates are by maximum likelihood, with 95% intervals from "
        "their standard errors.",
    }.get(sampler, f"The model was fitted by '{sampler}'.")

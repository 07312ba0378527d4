"""Fitting both layers, and decoding the joint chain."""

import numpy as np
from numpy.typing import NDArray

from methloom.core.dmr import DmrCalls, Regions
from methloom.core.emissions import EmissionFamily, Floats
from methloom.genome.intervals import runs_of, sums_over
from methloom.hmm.chain import Chain
from methloom_bimmer.em import Em
from methloom_bimmer.first_layer import FirstLayer, fit_first_layer
from methloom_bimmer.joint import C, D, JointModel, N, joint_evidence

FIRST_CHAIN = Chain(np.array([0.9, 0.1]), np.array([[0.95, 0.05], [0.2, 0.8]]))
PRIOR_COUNT = 0.5


def call_regions(em: Em, family: EmissionFamily, starting_weight: float) -> DmrCalls:
    study = em.study
    for column in ("block", "input", "size_factor"):
        if any(getattr(sample, column) for sample in study.samples):
            em.job.note(f"The published BIMMER has no use for the sheet's '{column}' column.")
    for unused in [*study.covariates, *["--segments"] * bool(study.segments)]:
        em.job.note(f"The published BIMMER does not allow for '{unused}'.")
    control, case = (fit_first_layer(em, is_case, family) for is_case in (False, True))
    probability = np.empty(len(study.grid), np.float32)

    def evidence(bins: slice) -> Floats:
        return joint_evidence(case.evidence(bins), control.evidence(bins))

    def step(model: JointModel) -> tuple[JointModel, float]:
        seen = em.expect(model.chain(), evidence, probability)
        return model.maximised(seen), seen.log_likelihood

    def decoded(bins: slice) -> NDArray[np.int8]:
        return model.chain().decode(evidence(bins), study.bounds_within(bins))

    start = JointModel(FIRST_CHAIN, case.chain, control.chain, starting_weight)
    model = em.converge("the differential layer", start, step)
    path = np.concatenate(em.map_chains(decoded))
    differs, in_case, in_control = ((states == 1)[path] & study.usable for states in (D, C, N))

    first, stop = runs_of(differs, np.union1d(study.bounds, np.flatnonzero(np.diff(in_case)) + 1))
    signal = np.stack([control.signal, case.signal])
    reads = sums_over(signal, first, stop) + PRIOR_COUNT
    mean_probability = sums_over(probability, first, stop) / (stop - first)
    log2_fold, no_q_values = np.log2(reads[1] / reads[0]), np.full(len(first), np.nan)
    regions = Regions(first, stop, in_case[first], log2_fold, mean_probability, no_q_values)
    parameters = {
        "alpha": model.weight,
        **_chain_parameters("differential", model.differential),
        **_layer_parameters("control", control),
        **_layer_parameters("case", case),
    }
    return DmrCalls(regions, signal, probability, parameters, {}, np.stack([in_control, in_case]))


def _chain_parameters(name: str, chain: Chain) -> dict[str, float]:
    return {
        f"{name}.initial": chain.initial[1],
        f"{name}.entry": chain.transition[0, 1],
        f"{name}.stay": chain.transition[1, 1],
    }


def _layer_parameters(name: str, layer: FirstLayer) -> dict[str, float]:
    parameters = _chain_parameters(name, layer.chain)
    for state, emission in zip(("unmethylated", "methylated"), layer.emissions, strict=True):
        values = {"mean": emission.mean, **emission.parameters}
        parameters |= {f"{name}.{state}.{key}": value for key, value in values.items()}
    return parameters

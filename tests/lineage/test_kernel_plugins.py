"""Kernels from outside run in the same sampler, and faulty ones are named."""

from dataclasses import replace

import numpy as np
import pytest

from lineage_tools import evidence_of, fit, process_of, random_likelihoods, registry_with
from methloom import PluginError
from methloom.core.lineage import IweKernel, SubstitutionKernel
from methloom.core.priors import Beta, LogNormal
from methloom.phylo.models import IslandModel
from methloom_iwe_sse.substitution import F81


def fit_with(interface, function, **attributes):
    is_substitution = interface is SubstitutionKernel
    body = {
        "name": "mine",
        "fill_rates" if is_substitution else "fill_jump": staticmethod(function),
    }
    kernel = type("Mine", (interface,), body | attributes)
    registry = registry_with(kernel)
    process = process_of(
        registry=registry, **{"substitution" if is_substitution else "iwe_kernel": "mine"}
    )
    rng = np.random.default_rng(1)
    evidence = evidence_of(
        [-1, 0], [30] * 5, {node: random_likelihoods(150, rng) for node in (0, 1)}
    )
    return fit(process, evidence, chains=2, target_ess=40)


def stepwise(frequencies, parameters, rates):
    for i in range(2):
        rates[i, i + 1], rates[i + 1, i] = frequencies[i + 1], frequencies[i]
    for i in range(3):
        rates[i, i] = -rates[i].sum()


def leaks(frequencies, parameters, rates):
    rates[:] = 1 - 2 * np.eye(3)


def raises_at_once(frequencies, parameters, rates):
    raise ValueError


def raises_rarely(old, new, jump):
    if 0.42 < new[0] < 0.44 and 0.2 < new[1] < 0.3:
        raise ValueError
    jump[:] = new


def stays(old, new, jump):
    jump[:] = np.eye(3)


def uses_python(old, new, jump):
    jump[0, 0] = len(open)


def test_an_outside_rate_matrix_is_sampled():
    assert fit_with(SubstitutionKernel, stepwise).shortfall is None


def test_a_kernel_need_not_declare_its_closed_form():
    general, closed = (
        fit_with(SubstitutionKernel, F81.fill_rates, redraws=x) for x in (False, True)
    )
    assert np.log(general.draws["length.n1"]).mean() == pytest.approx(
        np.log(closed.draws["length.n1"]).mean(), abs=0.35
    )


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("interface", "function", "attributes", "message"),
    [
        (SubstitutionKernel, leaks, {}, "does not sum to 0"),
        (SubstitutionKernel, stepwise, {"redraws": True}, "is not that of a redraw"),
        (SubstitutionKernel, raises_at_once, {}, "left empty"),
        (IweKernel, raises_rarely, {}, "raised an error"),
        (IweKernel, stays, {}, "does not lead to the new frequencies"),
        (IweKernel, uses_python, {}, "cannot compile uses_python"),
    ],
)
def test_a_faulty_kernel_is_named(interface, function, attributes, message):
    with pytest.raises(PluginError, match=f"'mine'.*{message}"):
        fit_with(interface, function, **attributes)


def ones(values, tree):
    return np.ones(len(tree.names))


@pytest.mark.parametrize(
    ("of_kernel", "of_model", "message"),
    [
        ({"gamma_shape": 1.0}, {}, "'gamma_shape' has a meaning already"),
        ({"length.a": 1.0}, {}, "'length.a' has a meaning already"),
        ({"share": Beta()}, {}, "'share' needs a LogNormal or a number"),
        ({}, {"iwe_rtae": 1.0}, "unexpected keyword argument 'iwe_rtae'"),
        ({}, {"gamma_shape": Beta()}, "'gamma_shape' needs a LogNormal"),
        ({}, {"iwe_rate": 0.5}, "events need an `iwe_kernel`"),
        ({}, {"extra_parameters": {"idle": LogNormal()}}, "nothing uses the parameter 'idle'"),
        ({"x": 1}, {"extra_parameters": {"x": 1}, "length_factors": ones}, "both have .* 'x'"),
    ],
)
def test_a_faulty_parameter_is_refused_at_set_up(of_kernel, of_model, message):
    class Kernel(F81):
        name = "kernel"

        def parameters(self):
            return of_kernel

    class Mine(IslandModel):
        name = "mine"

        def process(self):
            return replace(super().process(), **of_model)

    with pytest.raises(PluginError, match=f"'mine'.*'kernel'.*{message}"):
        process_of("mine", registry_with(Kernel, Mine), substitution="kernel")


def test_a_faulty_factor_is_named():
    def zeros(values, tree):
        return [0] * len(tree.names)

    with pytest.raises(PluginError, match=r"zeros.*a positive factor for each node"):
        fit(replace(process_of(), length_factors=zeros), evidence_of([-1, 0], [3], {}))

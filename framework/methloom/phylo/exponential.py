"""exp(Q t) and its derivatives, for any 3 x 3 rate matrix Q.

Q's eigenvalues are 0 and centre ± gap. With S the matrix whose rows are Q's equilibrium,

    exp(Q t) = (1 - kept) S + kept I + odd Q,   where kept = even - centre odd,
    even = e^(centre t) cosh(gap t)  and  odd = e^(centre t) sinh(gap t) / gap.

So `expand` does once, for all branches with the same frequencies, what needs the plugin.
"""

import math

from methloom.compiled.jit import inline
from methloom.compiled.simd.lanes import CLASSES, Lanes, everywhere, per_class
from methloom.phylo.by_state import (
    ByState,
    Transitions,
    at_least_zero,
    plus,
    plus_matrix,
    scaled,
    spread,
)
from methloom.phylo.dynamics import STEP, Dynamics
from methloom.phylo.histories import normalised
from methloom.phylo.kernels import Matrix, Row, rate_matrix
from methloom.phylo.workspace import Workspace

SETTLED = 3  # the row of `Workspace.expansion` that follows those of Q
CENTRE, GAP_SQUARED = range(2)  # columns of `Workspace.spectrum`
LOST, KEPT, ODD, KEPT_BY_CENTRE, ODD_BY_CENTRE, KEPT_BY_GAP, ODD_BY_GAP = range(7)


@inline
def expand(model: Dynamics, work: Workspace, shares: Row, variants: int) -> None:
    """Store S, Q, the centre and the squared gap; and for each later variant, their slopes."""
    rates = rate_matrix(model.kernels, shares, model.parameters[0], work.exchange)
    centre, gap_squared = spectrum(rates)
    settled = equilibrium(rates)
    _store(work, 0, settled, rates, centre, gap_squared)
    if variants > 1:  # to stretch time is to scale Q
        _store(work, 1, (0.0, 0.0, 0.0), rates, centre, 2 * gap_squared)
    for variant in range(2, variants):
        u, p, m = shares
        nudged = normalised(
            u, p * model.frequency_factors[variant, 0], m * model.frequency_factors[variant, 1]
        )
        moved = rate_matrix(model.kernels, nudged, model.parameters[variant], work.exchange)
        new_centre, new_gap_squared = spectrum(moved)
        _store(
            work,
            variant,
            _slope(settled, equilibrium(moved)),
            (_slope(rates[0], moved[0]), _slope(rates[1], moved[1]), _slope(rates[2], moved[2])),
            (new_centre - centre) / STEP,
            (new_gap_squared - gap_squared) / STEP,
        )


@inline
def spectrum(rates: Matrix) -> tuple[float, float]:
    u, p, m = rates
    centre = (u[0] + p[1] + m[2]) / 2
    minors = u[0] * p[1] - u[1] * p[0] + u[0] * m[2] - u[2] * m[0] + p[1] * m[2] - p[2] * m[1]
    return centre, centre**2 - minors


@inline
def equilibrium(rates: Matrix) -> Row:
    """By the Markov chain tree theorem. Where there are several, `kept` is 1 and any will do."""
    u, p, m = rates
    to_u = p[0] * m[0] + p[2] * m[0] + m[1] * p[0]
    to_p = u[1] * m[1] + u[2] * m[1] + m[0] * u[1]
    to_m = u[2] * p[2] + u[1] * p[2] + p[0] * u[2]
    scale = 1 / max(to_u + to_p + to_m, 1e-300)
    return to_u * scale, to_p * scale, to_m * scale


@inline
def _slope(here: Row, there: Row) -> Row:
    steps = 1 / STEP
    return steps * (there[0] - here[0]), steps * (there[1] - here[1]), steps * (there[2] - here[2])


@inline
def _store(
    work: Workspace, variant: int, shares: Row, rates: Matrix, centre: float, gap_squared: float
) -> None:
    for state in range(3):
        work.expansion[variant, SETTLED, state] = shares[state]
        for other in range(3):
            work.expansion[variant, state, other] = rates[state][other]
    work.spectrum[variant, CENTRE], work.spectrum[variant, GAP_SQUARED] = centre, gap_squared


@inline
def even_and_odd(centre: float, gap_squared: float, time: float) -> tuple[float, float]:
    if time == 0:
        return 1.0, 0.0
    gap = max(math.sqrt(abs(gap_squared)), 1e-12)
    if gap_squared < 0:  # an irreversible kernel can cycle
        decay = math.exp(centre * time)
        return decay * math.cos(gap * time), decay * math.sin(gap * time) / gap
    slow = math.exp((centre + gap) * time)
    difference = -slow * math.expm1(-2 * gap * time) / 2
    return slow - difference, difference / gap


@inline
def exponential(model: Dynamics, work: Workspace, node: int, part: float) -> Transitions:
    """Of the expanded Q, over a part of a branch, for each class."""
    centre, gap_squared = work.spectrum[0, CENTRE], work.spectrum[0, GAP_SQUARED]
    table = work.coefficients
    for rate_class in range(CLASSES):
        time = part * model.times[node, rate_class]
        even, odd = even_and_odd(centre, gap_squared, time)
        kept = even - centre * odd
        if abs(gap_squared) * time**2 < 1e-6:
            odd_by_gap = odd * time**2 / 6
        else:
            odd_by_gap = (time * even - odd) / (2 * gap_squared)
        table[LOST, rate_class], table[KEPT, rate_class] = 1 - kept, kept
        table[ODD, rate_class] = odd
        table[KEPT_BY_CENTRE, rate_class] = time * kept - odd
        table[ODD_BY_CENTRE, rate_class] = time * odd
        table[KEPT_BY_GAP, rate_class] = time * odd / 2 - centre * odd_by_gap
        table[ODD_BY_GAP, rate_class] = odd_by_gap
    lost, kept, odd = per_class(table, LOST), per_class(table, KEPT), per_class(table, ODD)
    u, p, m = _combined(work, 0, lost, kept, odd)
    return at_least_zero(u), at_least_zero(p), at_least_zero(m)


@inline
def exponential_slope(work: Workspace, variant: int) -> Transitions:
    """The derivative of the last `exponential`."""
    table, zero = work.coefficients, everywhere(0)
    centre = everywhere(work.spectrum[variant, CENTRE])
    gap = everywhere(work.spectrum[variant, GAP_SQUARED])
    kept = per_class(table, KEPT_BY_CENTRE) * centre + per_class(table, KEPT_BY_GAP) * gap
    odd = per_class(table, ODD_BY_CENTRE) * centre + per_class(table, ODD_BY_GAP) * gap
    by_matrices = _combined(work, variant, per_class(table, LOST), zero, per_class(table, ODD))
    return plus_matrix(by_matrices, _combined(work, 0, zero - kept, kept, odd))


@inline
def _combined(work: Workspace, variant: int, lost: Lanes, kept: Lanes, odd: Lanes) -> Transitions:
    """lost S + kept I + odd Q"""
    settled = scaled(_row(work, variant, SETTLED), lost)
    u = plus(settled, scaled(_row(work, variant, 0), odd))
    p = plus(settled, scaled(_row(work, variant, 1), odd))
    m = plus(settled, scaled(_row(work, variant, 2), odd))
    return (u[0] + kept, u[1], u[2]), (p[0], p[1] + kept, p[2]), (m[0], m[1], m[2] + kept)


@inline
def _row(work: Workspace, variant: int, row: int) -> ByState:
    return spread(work.expansion[variant, row])

"""3 x 3 matrices as tuples of rows, which compiled code keeps in registers."""

import math

from methloom.compiled.jit import inline
from methloom.phylo.kernels import Matrix, Row

IDENTITY = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


@inline
def normalised(u: float, p: float, m: float) -> Row:
    """Frequencies in these proportions, kept inside the simplex."""
    u, p, m = max(u, 1e-12), max(p, 1e-12), max(m, 1e-12)
    scale = 1 / (u + p + m)
    return u * scale, p * scale, m * scale


@inline
def _combination(weights: Row, a: Row, b: Row, c: Row) -> Row:
    x, y, z = weights
    return (
        x * a[0] + y * b[0] + z * c[0],
        x * a[1] + y * b[1] + z * c[1],
        x * a[2] + y * b[2] + z * c[2],
    )


@inline
def product(left: Matrix, right: Matrix) -> Matrix:
    u, p, m = right
    return (
        _combination(left[0], u, p, m),
        _combination(left[1], u, p, m),
        _combination(left[2], u, p, m),
    )


@inline
def exponential(rates: Matrix, frequencies: Row, time: float) -> Matrix:
    """exp(Q t), for a rate matrix Q that preserves `frequencies`.

    Q's eigenvalues are 0 and centre ± gap. With S the matrix whose rows are the frequencies,
    exp(Q t) = S + e^(centre t) [cosh(gap t) (I - S) + sinh(gap t) / gap (Q - centre (I - S))].
    """
    if time == 0:
        return IDENTITY
    u, p, m = rates
    centre = (u[0] + p[1] + m[2]) / 2
    minors = u[0] * p[1] - u[1] * p[0] + u[0] * m[2] - u[2] * m[0] + p[1] * m[2] - p[2] * m[1]
    gap_squared = centre**2 - minors
    gap = max(math.sqrt(abs(gap_squared)), 1e-12)
    if gap_squared >= 0:
        slow = math.exp((centre + gap) * time)
        difference = -slow * math.expm1(-2 * gap * time) / 2
        even, odd = slow - difference, difference / gap
    else:  # an irreversible kernel can cycle
        decay = math.exp(centre * time)
        even, odd = decay * math.cos(gap * time), decay * math.sin(gap * time) / gap
    kept = even - centre * odd
    weights = 1 - kept, kept, odd
    return (
        _combination(weights, frequencies, IDENTITY[0], u),
        _combination(weights, frequencies, IDENTITY[1], p),
        _combination(weights, frequencies, IDENTITY[2], m),
    )

"""The expected number of single-site changes of state on each branch.

Where sites have the state distribution p(t), that is the integral of -p(t) . diag(Q). A kernel that
preserves the frequencies keeps p constant. For any other, in the terms of `exponential`,

    p(t) = s + kept(t) (p(0) - s) + odd(t) p(0) Q,   with s the equilibrium,

and the integrals follow from kept' = -det odd and odd' = kept + 2 centre odd, where det is the
product of Q's two other eigenvalues.
"""

import numpy as np

from methloom.compiled.jit import inline, jit
from methloom.core.lineage import Floats
from methloom.phylo.dynamics import Values
from methloom.phylo.exponential import equilibrium, even_and_odd, spectrum
from methloom.phylo.histories import POSITION, events_on, frequencies, row_count
from methloom.phylo.kernels import Kernels, Matrix, Row, as_row, jump_matrix, rate_matrix
from methloom.phylo.layout import Indices, Nodes


@jit
def expected_changes(
    kernels: Kernels,
    nodes: Nodes,
    values: Values,
    class_rates: Floats,
    histories: Floats,
    sites: Indices,
) -> Floats:
    """By node, summed over some islands' sites. `class_rates` are those of the variable sites."""
    changes, exchange = np.zeros(len(nodes)), np.empty((5, 3))
    shares, last_row = np.empty((len(nodes), len(class_rates), 3)), np.zeros(len(nodes), np.int64)
    first_row = 0
    for count in sites:
        history, next_event = histories[first_row:], 1
        first_row += row_count(history) + 1
        rates_row, rates = 0, rate_matrix(kernels, frequencies(history, 0), values.kernel, exchange)
        for rate_class in range(len(class_rates)):
            _put(shares[0, rate_class], frequencies(history, 0))
        for node in range(1, len(nodes)):
            parent, events = nodes[node].parent, events_on(history, node, next_event)
            row, start, next_event, above = last_row[parent], 0.0, events.stop, shares[parent]
            for event in range(events.start, events.stop + 1):
                stop = history[event, POSITION] if event < events.stop else 1.0
                old = frequencies(history, row)
                if row != rates_row:
                    rates_row, rates = row, rate_matrix(kernels, old, values.kernel, exchange)
                for rate_class, rate in enumerate(class_rates):
                    time = (stop - start) * values.lengths[node] * rate
                    now, gained = _drifted(as_row(above[rate_class]), rates, time)
                    changes[node] += count * gained
                    if event < events.stop:
                        new = frequencies(history, event)
                        now = _times(now, jump_matrix(kernels, old, new, exchange))
                    _put(shares[node, rate_class], now)
                last_row[node], row, start, above = row, event, stop, shares[node]
    return changes * (1 - values.invariant_share) / len(class_rates)


@inline
def _drifted(start: Row, rates: Matrix, time: float) -> tuple[Row, float]:
    """The state distribution after some time, and the changes on the way."""
    leaving, flow = (-rates[0][0], -rates[1][1], -rates[2][2]), _times(start, rates)
    rate = _dot(start, leaving)
    if abs(flow[0]) + abs(flow[1]) <= 1e-9 * rate:
        return start, rate * time
    (centre, gap_squared), settled = spectrum(rates), equilibrium(rates)
    even, odd = even_and_odd(centre, gap_squared, time)
    kept, det = even - centre * odd, centre**2 - gap_squared
    odd_integral = (1 - kept) / det if det * time**2 > 1e-8 else (odd - time) / (2 * centre)
    kept_integral, settled_rate = odd - 2 * centre * odd_integral, _dot(settled, leaving)
    end = (
        settled[0] + kept * (start[0] - settled[0]) + odd * flow[0],
        settled[1] + kept * (start[1] - settled[1]) + odd * flow[1],
        settled[2] + kept * (start[2] - settled[2]) + odd * flow[2],
    )
    excess = kept_integral * (rate - settled_rate) + odd_integral * _dot(flow, leaving)
    return end, settled_rate * time + excess


@inline
def _dot(x: Row, y: Row) -> float:
    return x[0] * y[0] + x[1] * y[1] + x[2] * y[2]


@inline
def _times(x: Row, matrix: Matrix) -> Row:
    u, p, m = matrix
    return _dot(x, (u[0], p[0], m[0])), _dot(x, (u[1], p[1], m[1])), _dot(x, (u[2], p[2], m[2]))


@inline
def _put(array: Floats, row: Row) -> None:
    array[0], array[1], array[2] = row

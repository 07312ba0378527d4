"""What the cytosines outside CpGs show of a library: its chemistry, and its conversion rate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

AFTER_G = "after a G, where NOMe-seq labels open chromatin"
NOME_NOTE = "GpCs are methylated, as in NOMe-seq, so calls in GCG were left out."
RATE, RATE_CALLS = "conversion_rate", "cytosines_outside_cpgs"
"""Keys of a source's `facts`."""
FEWEST_CALLS = 20
UNCONVERTED = 0.7
"""With more of the cytosines outside CpGs read as C, a library is no bisulfite library."""
POORLY_CONVERTED = 0.4
"""A share that methylation outside CpGs hardly reaches, even in plants."""
READ_ANYWAY = "To read it anyway, set reading.chemistry=bisulfite."


@dataclass
class Share:
    """Of some calls, how many read as C."""

    kept: int = 0
    calls: int = 0

    def add(self, kept: NDArray[Any], calls: NDArray[Any] | None = None) -> None:
        self.kept += int(kept.sum())
        self.calls += len(kept) if calls is None else int(calls.sum())

    def __add__(self, other: Share) -> Share:
        return Share(self.kept + other.kept, self.calls + other.calls)

    @property
    def value(self) -> float:
        return self.kept / max(self.calls, 1)

    def facts(self) -> dict[str, float]:
        return {RATE: 1 - self.value, RATE_CALLS: self.calls} if self.calls else {}


@dataclass
class Contexts:
    """Calls in CpGs, in GpCs outside CpGs, and at all other cytosines."""

    cpg: Share = field(default_factory=Share)
    gpc: Share = field(default_factory=Share)
    other: Share = field(default_factory=Share)

    def is_nome(self) -> bool:
        """No organism, and no failure of conversion, favours a cytosine that follows a G so."""
        excess = self.gpc.value - self.other.value
        error = np.sqrt(self.gpc.value / max(self.gpc.calls, 1) + 1 / max(self.other.calls, 1) ** 2)
        is_clear = self.gpc.kept >= FEWEST_CALLS / 2 and excess > max(0.03, 3 * error)
        return bool(is_clear and self.gpc.value > 3 * self.other.value)

    def is_taps(self) -> bool:
        """Only methylated cytosines are converted. Variants change about one CpG in a hundred."""
        outside = self.gpc + self.other
        enough = min(self.cpg.calls, outside.calls) >= FEWEST_CALLS
        return enough and 1 - self.cpg.value > 0.1 + 5 * (1 - outside.value)

"""Jump matrices of island-wide events."""

from methloom.core.lineage import Floats, IweKernel
from methloom.core.settings import setting


class SymmetricPrior(IweKernel):
    frequency_prior: float = setting(
        default=1.0,
        minimum=0.2,
        maximum=100,
        help="Concentration of the Dirichlet prior of an island's state frequencies.",
    )

    def concentration(self) -> tuple[float, float, float]:
        return self.frequency_prior, self.frequency_prior, self.frequency_prior


class MinimalChange(SymmetricPrior):
    """Only as many CpGs move as the new frequencies need, as in the paper."""

    name = "minimal-change"

    @staticmethod
    def fill_jump(old: Floats, new: Floats, jump: Floats) -> None:
        total_gain = 0.0
        for j in range(3):
            total_gain += max(new[j] - old[j], 0.0)
        for i in range(3):
            jump[i, i] = 1.0
            if new[i] < old[i] and total_gain > 0:
                stays = new[i] / old[i]
                for j in range(3):
                    jump[i, j] = (1 - stays) / total_gain * max(new[j] - old[j], 0.0)
                jump[i, i] = stays


class Redraw(SymmetricPrior):
    """Every CpG is redrawn from the new frequencies."""

    name = "redraw"

    @staticmethod
    def fill_jump(old: Floats, new: Floats, jump: Floats) -> None:
        for i in range(3):
            for j in range(3):
                jump[i, j] = new[j]

"""Jump matrices of island-wide events."""

from methloom.core.errors import InputError
from methloom.core.lineage import Floats, IweKernel
from methloom.core.settings import setting


class WithDirichlet(IweKernel):
    dirichlet: tuple[float, ...] = setting(
        default=(1.0, 1.0, 1.0),
        minimum=0.2,
        maximum=1000,
        help="Dirichlet prior of the frequencies of u, p and m, unless a better one is learned.",
    )

    def __post_init__(self) -> None:
        if len(self.dirichlet) != 3:
            raise InputError("iwe_kernel.dirichlet needs three numbers, such as 1,1,1")

    def concentration(self) -> tuple[float, ...]:
        return self.dirichlet


class MinimalChange(WithDirichlet):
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


class Redraw(WithDirichlet):
    """Every CpG is redrawn from the new frequencies."""

    name = "redraw"

    @staticmethod
    def fill_jump(old: Floats, new: Floats, jump: Floats) -> None:
        for i in range(3):
            for j in range(3):
                jump[i, j] = new[j]

"""The default tree builder's settings."""

from typing import Literal

from methloom.core.analysis import Job
from methloom.core.settings import setting
from methloom.core.trees import BuiltTree, Methylomes, TreeBuilder


class CovarianceBuilder(TreeBuilder):
    """Average linkage on covariances, without a clock; small studies are refined by likelihood."""

    name = "covariance"

    single_cells: Literal["auto", "yes", "no"] = setting(
        default="auto",
        help="Whether the samples are single cells, whose types are kept apart from their lineage. "
        "By default, they are if they have under 4 reads at a covered CpG.",
    )
    replicates: int | None = setting(
        default=None,
        minimum=20,
        maximum=10_000,
        help="Resamples of the genome, for support; by default 100, or 20 beyond 2,500 samples.",
    )
    refine: bool = setting(
        default=True, help="Improve the tree of a small study of cells by its likelihood."
    )

    def build(self, methylomes: Methylomes, seed: int, job: Job) -> BuiltTree:
        from threadpoolctl import threadpool_limits

        from methloom_trees.covariance.building import built_tree

        with threadpool_limits(1):  # the job's own threads share the work
            return built_tree(
                methylomes, self.single_cells, self.replicates, self.refine, seed, job
            )

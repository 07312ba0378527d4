"""The settings of an analysis that can carry on where it was stopped."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from methloom.core.analysis import Analysis
from methloom.core.data import Tree
from methloom.core.settings import setting
from methloom.storage.checkpoints import CheckpointFile, checkpoints_in, tree_of_checkpoint
from methloom.storage.provenance import repeats


class Resumable(Analysis):
    resume: bool = setting(
        default=False,
        help="Carry on from the checkpoint in `out`, if any. "
        "With a higher sampler.target_ess, extend a finished run.",
    )
    checkpoint_seconds: float = setting(default=60.0, minimum=0, help="Time between checkpoints.")

    def is_continuing(self) -> bool:
        """A sampler without chains leaves no checkpoint, so `out` may hold just this very run."""
        return self.resume and (bool(checkpoints_in(self.out)) or repeats(self, self.out))

    def earlier_tree(self, others: Sequence[Path] = ()) -> Tree | None:
        """The tree of the chains that are to be carried on, if there are any."""
        return tree_of_checkpoint([self.out, *others] if self.resume else others)

    def checkpoint(
        self, identity: Mapping[str, Any], others: Sequence[Path] = ()
    ) -> CheckpointFile:
        """With what was saved in `out`, or else in the other folders."""
        own = [self.out] if self.resume and checkpoints_in(self.out) else []
        file = CheckpointFile(self.out, identity, self.checkpoint_seconds, self.resolved())
        return file.continuing([*own, *others])

"""What a model's extra parameters do to each branch."""

from collections.abc import Mapping

import numpy as np

from methloom.core.data import Tree
from methloom.core.errors import MethloomError, PluginError
from methloom.core.lineage import Floats, IslandProcess, Process

LENGTH, IWE_RATE = range(2)


def log_branch_factors(process: Process, values: Mapping[str, float], tree: Tree) -> Floats:
    """(2, nodes): on the prior median of the LENGTH, and on the IWE_RATE. The root's are 0."""
    logs = np.zeros((2, len(tree.names)))
    if not isinstance(process, IslandProcess):
        return logs
    extra = {name: values[name] for name in process.extra_parameters}
    for row, function in enumerate([process.length_factors, process.iwe_rate_factors]):
        if function:
            try:
                with np.errstate(all="raise"):
                    logs[row, 1:] = np.log(np.asarray(function(extra, tree), float)[1:])
            except MethloomError:
                raise
            except Exception as error:  # whatever a plugin raises, the user needs its name
                cause = f"it must give a positive factor for each node, but: {error!r}"
                raise PluginError(function.__qualname__, cause) from error
    return logs

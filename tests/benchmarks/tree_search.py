"""Time and accuracy of the tree search alone, on a study whose truth.json gives the true tree.

python tests/benchmarks/tree_search.py STUDY
"""

import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from lineage_tools import installed, splits_of, study_files
from methloom.core.analysis import Job, configure


def main(folder):
    files = study_files(folder) | {"tree": None, "out": "unused"}
    wall, cpu = time.perf_counter(), time.process_time()
    tree = (
        configure("lineage", [files], installed()).prepare(Job(installed(), threads=2)).study.tree
    )
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    found = splits_of(
        {tree.names[node]: tree.names[parent] for node, parent in enumerate(tree.parents) if node}
    )
    true = splits_of(json.loads((folder / "truth.json").read_text())["parents"])
    print(f"reading, calling and search: {wall:.0f} s, {cpu:.0f} CPU s")
    print(f"{len(found.keys() - true.keys())} of {len(found)} splits are wrong")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

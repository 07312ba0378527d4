import pytest

import methloom
from lineage_tools import study_files


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A small simulated study, on a tree with a chain, a multifurcation and awkward names."""
    folder = tmp_path_factory.mktemp("study")
    tree = "((('B cell':0.1,CD4+:0.2,'Müller''s':0.3)A_1:0.15)NA:0.25,001:0.2)stem;"
    (folder / "given.nwk").write_text(tree, encoding="utf-8")
    methloom.simulate_lineage(
        tree=folder / "given.nwk",
        islands=30,
        max_sites=80,
        missing=0.1,
        replicates=2,
        out=folder / "data",
    )
    return study_files(folder / "data")

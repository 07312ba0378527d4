import pytest

import methloom
from report_tools import AWKWARD, QUICK, capture_study, lineage_study, with_times, write_genes


@pytest.fixture(scope="session")
def awkward_study(tmp_path_factory):
    return lineage_study(tmp_path_factory.mktemp("lineage"), AWKWARD)


@pytest.fixture(scope="session")
def lineage(awkward_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    genes = write_genes(folder / "genes.bed", chrom="1")
    return methloom.lineage(**awkward_study, genes=genes, sampler=QUICK, out=folder / "out")


@pytest.fixture(scope="session")
def compare(awkward_study, tmp_path_factory):
    study, out = with_times(awkward_study), tmp_path_factory.mktemp("compare") / "out"
    return methloom.compare(**study, sampler=QUICK, test_replicates=4, test_islands=8, out=out)


@pytest.fixture(scope="session")
def dmr(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dmr")
    study = capture_study(folder, AWKWARD, groups=("=normal", "<u>tumour"))
    return methloom.dmr(**study, genes=write_genes(folder / "genes.bed"), out=folder / "out")

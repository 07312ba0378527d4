"""Built-in models, samplers, state callers, readers and analyses pass their suites."""

import numpy as np
import pytest

from lineage_tools import registry_with
from methloom import testing
from methloom.core.analysis import Analysis, Result
from methloom.core.lineage import StateCaller, StateEvidence


class TestGainLoss(testing.SubstitutionKernelTests):
    name = "gain-loss"


class TestSseOnly(testing.ModelTests):
    name = "sse-only"


class TestMaximumLikelihood(testing.SamplerTests):
    name = "maximum-likelihood"
    model = "lyne"


class TestReadCounts(testing.StateCallerTests):
    name = "read-counts"


class TestThresholds(testing.StateCallerTests):
    name = "thresholds"


class TestBismarkCoverage(testing.CountReaderTests):
    name = "bismark-cov"
    example = b"chr1\t11\t11\t75\t3\t1\nchr1\t12\t12\t50\t1\t1\nchr2\t31\t31\t0\t0\t5\n"
    expected = ("chr1", 10, 4, 6), ("chr2", 30, 0, 5)


class TestSimulateLineage(testing.AnalysisTests):
    name = "simulate lineage"
    settings = {"islands": 5}  # noqa: RUF012


class Guesser(StateCaller):
    """Calls every site unmethylated."""

    name = "guesser"

    def call(self, reads, job):
        certain = np.tile(np.float32([1, 0, 0]), (testing.state_callers.SITES, 1))
        return StateEvidence(dict.fromkeys(reads, certain))


class Careless(Analysis):
    """Writes straight into its folder."""

    name = "careless"

    def run(self, job):
        self.out.mkdir(exist_ok=True)
        (self.out / "threads.tsv").write_text(str(job.threads))
        return Result(self.out, "Done.")


def suite_of(suite, plugin):
    members = {"name": plugin.name, "registry": lambda self: registry_with(plugin)}
    return type("Suite", (suite,), members)()


def test_a_faulty_state_caller_fails():
    with pytest.raises(AssertionError, match="a missing site must favour no state"):
        suite_of(testing.StateCallerTests, Guesser).test_reads_give_their_states()


@pytest.mark.parametrize(
    "test", [each for each in vars(testing.AnalysisTests) if each.startswith("test")]
)
def test_a_careless_analysis_fails(test, tmp_path):
    with pytest.raises(AssertionError):
        getattr(suite_of(testing.AnalysisTests, Careless), test)(tmp_path)

"""Conformance tests for plugins. Subclass a suite in a pytest file, and name the plugin:

class TestStepwise(SubstitutionKernelTests):
    name = "stepwise"
"""

from methloom.testing.analyses import AnalysisTests
from methloom.testing.base import PluginTests
from methloom.testing.dmr_callers import DmrCallerTests
from methloom.testing.emissions import EmissionFamilyTests, ProportionFamilyTests
from methloom.testing.kernels import IweKernelTests, SubstitutionKernelTests
from methloom.testing.models import ModelTests, SamplerTests
from methloom.testing.readers import CountReaderTests
from methloom.testing.state_callers import StateCallerTests
from methloom.testing.tree_builders import TreeBuilderTests

__all__ = [
    "AnalysisTests",
    "CountReaderTests",
    "DmrCallerTests",
    "EmissionFamilyTests",
    "IweKernelTests",
    "ModelTests",
    "PluginTests",
    "ProportionFamilyTests",
    "SamplerTests",
    "StateCallerTests",
    "SubstitutionKernelTests",
    "TreeBuilderTests",
]

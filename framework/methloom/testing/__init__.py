"""Conformance tests for plugins. Subclass a suite in a pytest file, and name the plugin:

class TestStepwise(SubstitutionKernelTests):
    name = "stepwise"
"""

from methloom.testing.analyses import AnalysisTests
from methloom.testing.base import PluginTests
from methloom.testing.emissions import EmissionFamilyTests
from methloom.testing.kernels import IweKernelTests, SubstitutionKernelTests
from methloom.testing.models import ModelTests, SamplerTests
from methloom.testing.readers import CountReaderTests
from methloom.testing.state_callers import StateCallerTests

__all__ = [
    "AnalysisTests",
    "CountReaderTests",
    "EmissionFamilyTests",
    "IweKernelTests",
    "ModelTests",
    "PluginTests",
    "SamplerTests",
    "StateCallerTests",
    "SubstitutionKernelTests",
]

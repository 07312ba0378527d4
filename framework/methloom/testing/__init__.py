"""Conformance tests for plugins. Subclass a suite in a pytest file, and name the plugin:

class TestStepwise(SubstitutionKernelTests):
    name = "stepwise"
"""

from methloom.testing.base import PluginTests
from methloom.testing.emissions import EmissionFamilyTests
from methloom.testing.kernels import IweKernelTests, SubstitutionKernelTests

__all__ = ["EmissionFamilyTests", "IweKernelTests", "PluginTests", "SubstitutionKernelTests"]

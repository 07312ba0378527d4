from methloom.testing import EmissionFamilyTests, SubstitutionKernelTests


class TestStepwise(SubstitutionKernelTests):
    name = "stepwise"


class TestGeneralisedPoisson(EmissionFamilyTests):
    name = "generalised-poisson"

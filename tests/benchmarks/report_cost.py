"""The share of one run that goes on its report. The arguments are those of `methloom`:

python tests/benchmarks/report_cost.py lineage --config STUDY/analysis.yaml --out OUT --threads 1
"""

import resource
import time
from contextlib import ExitStack, suppress
from pkgutil import resolve_name
from unittest.mock import patch

from methloom.cli import main

LIMIT = 0.2
STEPS = (
    "methloom_lineage.report.input_data.write_input_data",
    "methloom_lineage.report.predictive.write_predictive_check",
    "methloom_dmr.report.data.write_report_data",
    "methloom.report.reporting.Reporting.write_report",  # includes importing matplotlib
)
spent = {}


def timed(name):
    step = resolve_name(name)

    def timed_step(*arguments):
        start = time.process_time()
        step(*arguments)
        spent[name.rpartition(".")[2]] = time.process_time() - start

    return patch(name, timed_step)


if __name__ == "__main__":
    with ExitStack() as stack, suppress(SystemExit):
        for name in STEPS:
            stack.enter_context(timed(name))
        main()
    total, report = sum(resource.getrusage(resource.RUSAGE_SELF)[:2]), sum(spent.values())
    print(", ".join(f"{name} {seconds:.2f}" for name, seconds in spent.items()))
    print(f"The report took {report:.2f} of {total:.1f} CPU seconds: {report / total:.1%}")
    assert spent, "the run wrote no report"
    assert report < LIMIT * total

"""Refusing to count reads whose depth shows nothing of methylation."""

from pathlib import Path

import pysam

from methloom.calls.converted_reads import Reads, sign_of_calls
from methloom.core.errors import InputError
from methloom_dmr.capture.sample import WRONG_ASSAY


def refuse_converted(
    file: pysam.AlignmentFile, first: Reads, reference: Path | None, path: Path
) -> None:
    if sign := sign_of_calls(file, first, reference):
        raise InputError(f"{WRONG_ASSAY} {sign}", path)

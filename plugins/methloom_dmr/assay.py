"""Telling a study's assay by the content of its files, and the emission family that suits it."""

from collections.abc import Sequence
from pathlib import Path

from methloom.calls.recognition import read_head
from methloom.core.dmr import Assay, DmrCaller
from methloom.core.emissions import Emission, EmissionFamily, ProportionFamily
from methloom.core.errors import InputError
from methloom.core.readers import Head, Reader, StateReader
from methloom.core.registry import Registry
from methloom.genome.alignments import first_reads, open_alignments
from methloom.text.opening import ALIGNMENT_MAGICS
from methloom.text.sheet import Row
from methloom_dmr.capture.bed import widest_row
from methloom_dmr.capture.converted import sign_of_calls
from methloom_dmr.capture.tiling import WIDEST_CPG
from methloom_dmr.settings import AutomaticEmission, DmrInputs

CONTENTS: dict[Assay, str] = {
    "capture": "MBD-seq or MeDIP-seq reads or their bin counts",
    "per-CpG": "per-CpG methylation calls",
}
FAMILIES: dict[Assay, tuple[type[Emission], str]] = {
    "capture": (EmissionFamily, "negative-binomial"),
    "per-CpG": (ProportionFamily, "beta-binomial"),
}
"""The interface that a family must have, and the default."""


def assay_of(rows: Sequence[Row], inputs: DmrInputs, registry: Registry) -> Assay:
    named = {inputs.counts or row.file(): row["format"] for row in rows}
    found: dict[Assay, Path] = {}
    has_cram = False
    for path, format in named.items():
        head = read_head(path)
        # Opening a CRAM copies the genome. Its reader still refuses one of the other assay.
        if (is_cram := head.start.startswith(b"CRAM")) and has_cram:
            continue
        has_cram |= is_cram
        holds_calls = _holds_calls(head, format, inputs, registry)
        found.setdefault("per-CpG" if holds_calls else "capture", path)
    (assay, path), *others = found.items()
    for other, other_path in others:
        raise InputError(
            f"seems to hold {CONTENTS[other]}, but {path.name} has {CONTENTS[assay]}. All samples "
            "of a comparison must be of one assay.",
            other_path,
        )
    return assay


def _holds_calls(head: Head, format: str, inputs: DmrInputs, registry: Registry) -> bool:
    if head.start.startswith(ALIGNMENT_MAGICS):
        with open_alignments(head.path, inputs.reference) as file:
            return bool(sign_of_calls(file, first_reads(file), inputs.reference))
    readers, widest = registry.all(Reader), widest_row(head.path) if head.lines else None
    if format.casefold() in readers or (widest is not None and widest <= WIDEST_CPG):
        return True
    # Bins that have 0, 1 or 2 reads look like a table of states.
    may_be_bins = bool(inputs.counts or widest)
    return any(
        reader().resembles(head)
        for reader in readers.values()
        if not (may_be_bins and issubclass(reader, StateReader))
    )


def family_for(assay: Assay, chosen: Emission, registry: Registry) -> Emission:
    interface, default = FAMILIES[assay]
    if isinstance(chosen, AutomaticEmission):
        return registry.get(Emission, default)()
    if not isinstance(chosen, interface):
        raise InputError(
            f"the emission '{chosen.name}' does not suit {CONTENTS[assay]}. Leave out --emission, "
            f"or choose one of: {', '.join(registry.all(interface))}."
        )
    return chosen


def check_caller(assay: Assay, caller: DmrCaller) -> None:
    if assay not in caller.assays:
        raise InputError(
            f"the caller '{caller.name}' does not take {CONTENTS[assay]}. Leave out --caller and "
            "--preset."
        )

"""Telling a study's assay by the content of its files, and the emission family that suits it."""

from collections.abc import Sequence
from pathlib import Path

from methloom.calls.assay import file_assay, widest_row
from methloom.calls.recognition import read_head
from methloom.core.dmr import Assay, DmrCaller
from methloom.core.emissions import Emission, EmissionFamily, ProportionFamily
from methloom.core.errors import InputError
from methloom.core.readers import Head
from methloom.core.registry import Registry
from methloom.text.opening import ALIGNMENT_MAGICS
from methloom.text.sheet import Row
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
        assay = file_assay(head, registry, format, inputs.reference, is_table=bool(inputs.counts))
        if assay == "per-CpG" or inputs.counts or not _is_unknown_text(head):
            found.setdefault(assay, path)
    if not found:
        return "per-CpG"  # whose readers say best what an unknown file is
    (assay, path), *others = found.items()
    for other, other_path in others:
        raise InputError(
            f"seems to hold {CONTENTS[other]}, but {path.name} has {CONTENTS[assay]}. All samples "
            "of a comparison must be of one assay.",
            other_path,
        )
    return assay


def _is_unknown_text(head: Head) -> bool:
    is_text = bool(head.lines) and not head.start.startswith(ALIGNMENT_MAGICS)
    return is_text and widest_row(head.path) is None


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

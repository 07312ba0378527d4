"""A genome-wide shift in words, for the terminal and the report alike."""

from collections.abc import Mapping
from typing import Any


def shift_words(record: Mapping[str, Any], case: str) -> list[str]:
    """No line, or one. `record` has the entries of run.json."""
    if case not in record.get("shifts", {}):
        return []
    (control, *_), (usual, own) = record["groups"], record["shifts"][case]
    return [
        f"There is a genome-wide shift in {case}: methylated DNA is at {own:.2f}, against "
        f"{usual:.2f} in {control}. The regions are the changes that go beyond this "
        f"{'gain' if own > usual else 'loss'}."
    ]

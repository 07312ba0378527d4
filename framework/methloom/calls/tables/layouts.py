"""Laying a format's columns over a table, so far as the table's first row and header agree."""

import re

from methloom.calls.tables.modifications import CODE_PATTERN
from methloom.calls.tables.preview import Preview
from methloom.calls.tables.titles import role_of
from methloom.text.cells import NUMBER

PLACES = ("position", "start", "end")
COUNTS = ("methylated", "unmethylated", "depth", "other")
FURTHER_NUMBERS = ("level_depth", "flag", "score", "motifs")
LEVELS = ("level", "fraction", "percent", "unmethylated_level")
"""A `level` is checked against the counts. The others stand for counts that a format lacks."""
WORDS = ("strand", "base", "context", "code", "preceded_context", "name")
PATTERNS = {
    **dict.fromkeys([*PLACES, *COUNTS, *FURTHER_NUMBERS, "number"], NUMBER),
    **dict.fromkeys([*LEVELS, "figure"], rf"({NUMBER}|\d+,\d+)%?|\.|[Nn]/?[Aa]|-?[Nn]a[Nn]|"),
    "strand": r"[-+FR.*?]",
    "base": "[CG]",
    "context": "(?i:C[ACGTHNXp]+x?)|--",
    "preceded_context": "[ACGTN]C[ACGTN]+",
    "code": CODE_PATTERN,
    "genotype": "[A-Z.]+",
    "haplotype": r"Total|hap\d",
    "sequence": "[ACGTN]+|split-group",
    "strand_calls": r"C:\S+",
    "chrom": r"\S+",
    **dict.fromkeys(["name", "text"], r"\S*"),
}
"""What a layout's columns may be called. Those that are in none of the lists are not read."""
FAMILIES = {"fraction": "level", "percent": "level", "start": "position"}
VALUES = (*COUNTS, "level", "unmethylated_level")
LOCATING = ("chrom", "position", "end", "strand")


def fitted(layout: str, preview: Preview) -> list[str] | None:
    """The layout's name for each column. A header may put its counts and levels in other orders."""
    names = layout.split()
    if len(names) != len(preview.first_row):
        return None
    ours = [FAMILIES.get(name, name) for name in names]
    stated = [FAMILIES.get(role, role) for role in stated_roles(preview)] or ours
    moved = [
        at
        for at, role in enumerate(stated)
        if role != ours[at] and role in (*VALUES, *LOCATING) and not _fills_a_gap(at, role, ours)
    ]
    name_of = {ours[at]: names[at] for at in moved}
    if sorted(stated[at] for at in moved) != sorted(name_of) or not set(name_of) <= set(VALUES):
        return None
    for at in moved:
        names[at] = name_of[stated[at]]
    return names if all(map(fits, names, preview.first_row, strict=False)) else None


def _fills_a_gap(at: int, role: str, ours: list[str]) -> bool:
    """Whether a title is over a column that is not read, and says nothing of those that are."""
    return ours[at] not in (*VALUES, *LOCATING) and (role in LOCATING or role not in ours)


def fits(name: str, cell: str) -> bool:
    return bool(re.fullmatch(PATTERNS[name], cell))


def stated_roles(preview: Preview) -> list[str]:
    """What the header says of each column, or "" where its first cell cannot be that."""
    roles = [
        role if (role := role_of(title)) and fits(role, cell) else ""
        for title, cell in zip(preview.titles, preview.first_row, strict=False)
    ]
    for at in [at for at, role in enumerate(roles) if role == "methylated"]:
        # Some call a level 'meth', and ENCODE's percentages are passed round as 'methReads'.
        numbers = preview.numbers(at)
        depths = preview.numbers(roles.index("depth")) if "depth" in roles else []
        is_percent = len(roles) == 11 and any(map(float.__gt__, numbers, depths, strict=False))
        is_fraction = max(numbers) <= 1 and not all(map(float.is_integer, numbers))
        if "level" not in roles and (is_percent or is_fraction or roles.count("methylated") > 1):
            roles[at] = "level"
    return roles

"""Per-cytosine tables in no tool's format, whose header says what the columns are."""

import re
from collections.abc import Iterator

from methloom.calls.tables.layouts import stated_roles
from methloom.calls.tables.modifications import NAME_PATTERN
from methloom.calls.tables.preview import Preview, preview_of
from methloom.core.readers import Cytosines, Head, Source
from methloom.genome.regions import origin_of
from methloom_formats.call_table import CallTable
from methloom_formats.tables import could_be_merged, has_six_decimals

TELLING_CELLS = {"code": NAME_PATTERN, "context": "(?i)CG|CpG|CHG|CHH"}
"""These say what their column is, whatever its title."""


def _column_of(pattern: str, roles: list[str], preview: Preview) -> int | None:
    for at, role in enumerate(roles):
        if not role and all(re.fullmatch(pattern, row[at]) for row in preview.rows):
            return at
    return None


class NamedColumns(CallTable):
    """A table with titles such as chrom, pos, methylated and total, that counts from 1."""

    name = "named-columns"
    is_general = True
    layouts = ("chrom, pos or start, methylated, and unmethylated or total, named in a header",)
    origin = 1

    def layout(self, preview: Preview) -> list[str] | None:
        roles = stated_roles(preview)
        for role, pattern in TELLING_CELLS.items():
            if role not in roles and (at := _column_of(pattern, roles, preview)) is not None:
                roles[at] = role
        if roles.count("level") > 1 and "methylated" in roles:
            roles = [role * (role != "level") for role in roles]
        named = list(filter(None, roles))
        # A row of nanopolish's may stand for several CpGs.
        if len(set(named)) < len(named) or "_in_group" in preview.header:
            return None
        if preview.has_several_samples():
            return None
        if "chrom" not in named or not {"position", "start"} & set(named):
            return None
        if "methylated" not in named and {"level", "depth"} <= set(named):
            at = roles.index("level")
            is_percent = re.search("(?i)pct|perc|%", preview.titles[at])
            roles[at] = (
                "percent" if is_percent or max([0, *preview.numbers(at)]) > 1 else "fraction"
            )
        elif "methylated" not in named or not {"unmethylated", "depth"} & set(named):
            return None
        return [role or "text" for role in roles]

    def is_dialect(self, preview: Preview) -> bool:
        return self._origins(preview)[:1] == [self.origin]

    def resembles(self, head: Head) -> bool:
        preview = preview_of(head)
        return self.layout(preview) is not None and self.origin in self._origins(preview)

    def _origins(self, preview: Preview) -> list[int]:
        """Those that are possible, the usual one first."""
        names = self.layout(preview) or []
        start = names.index("position" if "position" in names else "start")
        is_granges = origin_of(preview.titles, preview.first_row)
        if "end" not in names:
            return [1, 0] if names[start] == "position" or is_granges else [0, 1]
        spans = preview.spans_in(names.index("chrom"), start, names.index("end"))
        if could_be_merged(spans):
            return (
                [1, 0] if is_granges or has_six_decimals(self.column("level", preview)) else [0, 1]
            )
        return {0: [1], 1: [is_granges], 2: [0], 3: [0]}.get(int(spans[0][2]), [])

    def read(self, source: Source) -> Iterator[Cytosines]:
        preview = preview_of(source.head)
        if self.layout(preview) and len(self._origins(preview)) > 1 and not source.reference:
            other = (NamedColumns if self.origin == 0 else ZeroBasedNamedColumns).name
            source.notes.add(
                f"Tables with named columns were taken to count from {self.origin}. --reference "
                f"checks that, and the format '{other}' changes it."
            )
        return super().read(source)


class ZeroBasedNamedColumns(NamedColumns):
    """A table with titles such as chrom, start, end, methylated and total, that counts from 0."""

    name = "named-columns-zero-based"
    origin = 0

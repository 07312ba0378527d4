"""The header of a table of CpGs by samples: which columns are samples, and which are places."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from methloom.core.errors import InputError, suggestion
from methloom.genome.regions import CHROM_TITLES
from methloom.text.cells import column_key
from methloom.text.sheet import name_key

PLACE_TITLES = {
    **dict.fromkeys(CHROM_TITLES, "chrom"),
    **dict.fromkeys(["pos", "position", "mapinfo"], "pos"),
    **dict.fromkeys(["start", "chromstart"], "start"),
    **dict.fromkeys(["end", "chromend"], "end"),
    **dict.fromkeys(["width", "strand", "index"], "unused"),
    **dict.fromkeys(["", "cpg", "site", "id", "name", "id_ref", "ilmnid", "targetid"], "name"),
    **dict.fromkeys(["probe", "probeid", "probe_id"], "name"),
    **dict.fromkeys(["island", "region"], "island"),
}


def sample_columns(
    titles: Sequence[str], samples: Sequence[str], path: Path, line: int
) -> list[int]:
    keys = list(map(name_key, titles))
    counts, column_of = Counter(keys), {key: column for column, key in enumerate(keys)}
    for sample in samples:
        if (count := counts[name_key(sample)]) != 1:
            hint = "" if count else f" {suggestion(sample, titles)}"
            raise InputError(f"has {count or 'no'} columns '{sample}'.{hint}", path, line)
    return [column_of[name_key(sample)] for sample in samples]


def place_columns(titles: Sequence[str], samples: Collection[int] = ()) -> dict[str, int]:
    """By the values of `PLACE_TITLES`. A sample may have such a title, and is then no place."""
    taken = set(samples)
    return {
        PLACE_TITLES[key]: column
        for column, key in enumerate(map(column_key, titles))
        if key in PLACE_TITLES and column not in taken and (key or not column)
    }

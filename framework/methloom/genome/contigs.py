"""Matching chromosome names across files: `chr1` is `1`, and `chrM` is `MT`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError

# UCSC's chr1_KI270706v1_random is Ensembl's KI270706.1.
SCAFFOLD = re.compile(r"(?:[0-9a-z]+_)?([a-z]{2}\d{6})(?:[v.]\d+)?(?:_random|_alt|_fix)?")
MAIN_CHROMOSOME = re.compile(r"\d{1,2}[a-z]?|[wxyz]|[ivx]+")
ACCESSIONS = {
    "RefSeq": re.compile(r"(?:NC|AC)_\d+(\.\d+)?"),
    "GenBank": re.compile(r"(?:CM|CP|AE|BK|BX|L[RS]|O[UVWXYZ])\d{6}(\.\d+)?"),
}


@lru_cache
def contig_key(name: str) -> str:
    """The same text for every usual spelling of one chromosome."""
    key = name.casefold().removeprefix("chr")
    if scaffold := SCAFFOLD.fullmatch(key):
        return scaffold[1]
    return "mt" if key == "m" else key


@lru_cache
def contig_order(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key that puts chr2 before chr10, however they are spelled."""
    parts = re.split(r"(\d{1,18})", contig_key(name))
    return tuple(int(part) if odd % 2 else part for odd, part in enumerate(parts)), name


class Contigs:
    """One file's chromosomes, to be looked up by the names that another file uses."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(dict.fromkeys(names))
        self.respelled: dict[str, str] = {}
        """Names that were found under another spelling, with that spelling."""
        self._by_name = {name: index for index, name in enumerate(self.names)}
        self._by_key: dict[str, int | None] = {}
        for index, key in enumerate(map(contig_key, self.names)):
            self._by_key[key] = None if key in self._by_key else index

    def find(self, name: str) -> int | None:
        """The index in `names` of this very name, or else of its only other spelling."""
        if name in self._by_name:
            return self._by_name[name]
        index = self._by_key.get(contig_key(name))
        if index is not None:
            self.respelled[name] = self.names[index]
        return index

    def indices(self, names: Iterable[str]) -> NDArray[np.int64]:
        """`find` for each name, with -1 for none."""
        found = map(self.find, names)
        return np.array([-1 if index is None else index for index in found], np.int64)

    def respelling_note(self, ours: str) -> str | None:
        """What to tell the user, if anything. `ours` says where `names` came from."""
        if not self.respelled:
            return None
        name = min(self.respelled, key=contig_order)
        return f"Chromosome names were matched to {ours}: '{name}' is '{self.respelled[name]}'."

    def require_overlap(self, theirs: Iterable[str], path: Path, ours: str) -> None:
        """Refuse the file at `path` if it shares nothing with these, or only scaffolds."""
        found = {name: self.find(name) for name in theirs}
        indices = set(found.values())
        shared = [name for name, index in found.items() if index is not None]
        only_theirs = [name for name, index in found.items() if index is None]
        only_ours = [name for index, name in enumerate(self.names) if index not in indices]
        if shared and (
            _has_main(shared)
            or not (only_ours and only_theirs and _has_main(only_ours + only_theirs))
        ):
            return
        raise InputError(
            f"no chromosome in common with {ours}{f' but for {_some(shared)}' if shared else ''}. "
            f"This file has {_some(only_theirs)}; the other has {_some(only_ours)}. "
            + (accession_remedy(only_theirs + only_ours) or "Use files of one assembly."),
            path,
        )


def accession_remedy(names: Iterable[str]) -> str:
    """What to do about names that found no match, if they are a database's accessions."""
    for name in names:
        for database, pattern in ACCESSIONS.items():
            if pattern.fullmatch(name):
                return (
                    f"{name} is a {database} accession. Rename the chromosomes by NCBI's assembly "
                    "report or UCSC's chromAlias table, or use files from one source."
                )
    return ""


def _has_main(names: Iterable[str]) -> bool:
    return any(MAIN_CHROMOSOME.fullmatch(contig_key(name)) for name in names)


def _some(names: Iterable[str]) -> str:
    first = list(islice(names, 6))
    return ", ".join(first[:5]) + (", ..." if first[5:] else "") or "none"

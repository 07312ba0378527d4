"""The reader interface: one file format, recognised by its content.

A reader only transcribes. Filtering, strand merging and name matching are done once, for all.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from methloom.core.settings import Plugin, Settings, setting

FORWARD, REVERSE, UNSTRANDED = 0, 1, 2
"""A strand is also the distance from a CpG's first base to that strand's cytosine."""


class Reading(Settings):
    """How reads become counts."""

    modification: Literal["5mC+5hmC", "5mC"] = setting(
        default="5mC+5hmC",
        help="What counts as methylated in long-read data. Bisulfite cannot tell the two apart.",
    )
    chemistry: Literal["auto", "bisulfite", "nome", "taps"] = setting(
        default="auto",
        help="bisulfite includes enzymatic conversion; nome also leaves out GCG; in taps and "
        "5-base, a methylated C reads as T. By default, cytosines outside CpGs tell.",
    )
    keep_duplicates: bool = setting(
        default=False, help="Count reads marked as duplicates too, as RRBS and amplicons need."
    )
    ignore: int = setting(
        default=0, minimum=0, help="Bases to ignore at the 5' end of read 1 or a single read."
    )
    ignore_r2: int = setting(
        default=2,
        minimum=0,
        help="Bases to ignore at the 5' end of read 2, which end repair leaves unmethylated.",
    )
    ignore_3prime: int = setting(
        default=0, minimum=0, help="Bases to ignore at the 3' end of read 1 or a single read."
    )
    ignore_3prime_r2: int = setting(
        default=0, minimum=0, help="Bases to ignore at the 3' end of read 2."
    )
    ambiguous_cgcg: Literal["leave-out", "pair-from-left"] = setting(
        default="leave-out",
        help="What becomes of 3, 5, ... covered bases in a row, if no strand or reference says "
        "which are the Cs.",
    )
    min_mapping_quality: int | None = setting(
        default=None,
        minimum=0,
        maximum=255,
        help="Leave out reads below this; by default 10, or 0 for reads with XM tags.",
    )
    min_base_quality: int = setting(
        default=5,
        minimum=0,
        maximum=93,
        help="Leave out bases below this, where methylation is called against the reference.",
    )
    min_call_probability: float = setting(
        default=0.7, minimum=0, maximum=1, help="Leave out MM/ML calls less certain than this."
    )


class ReadingInputs(Settings):
    """The settings that any reader of methylation calls may need."""

    reference: Path | None = setting(
        default=None,
        help="Genome FASTA, plain or gzipped. It settles strands and contexts, and is needed for "
        "reads without XM or MM tags.",
    )
    manifest: Path | None = setting(
        default=None,
        help="An array's manifest (Illumina's CSV), which gives its probes' positions.",
    )
    reading: Reading = setting(default={}, help="How reads become counts.")


@dataclass(frozen=True)
class Head:
    """How a file begins, after decompression."""

    path: Path
    start: bytes
    lines: tuple[tuple[int, str], ...]
    """(line number, text) of the first lines that are not blank; none in a binary file."""


@dataclass(frozen=True)
class Cytosines:
    """Some rows of one sample, in any order. Every array is (rows,).

    A row that holds both strands of a CpG is `FORWARD`, at the C.
    """

    chroms: Sequence[str]
    contigs: NDArray[np.int64]
    """Indices into `chroms`."""
    positions: NDArray[np.int64]
    """0-based."""
    strands: NDArray[np.int8]
    methylated: NDArray[np.int64]
    depth: NDArray[np.int64]
    in_cpg: NDArray[np.bool_] | None = None
    """None when the format gives no context."""
    is_screened: bool = False
    """Whether the reader has itself allowed for the chemistry."""
    is_converted: bool = True
    """False for long reads' calls, which have no conversion rate."""

    def where(self, keep: NDArray[np.bool_]) -> Cytosines:
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return Cytosines(
            self.chroms,
            self.contigs[rows],
            self.positions[rows],
            self.strands[rows],
            self.methylated[rows],
            self.depth[rows],
            None if self.in_cpg is None else self.in_cpg[rows],
            self.is_screened,
            self.is_converted,
        )


@dataclass(frozen=True)
class StateCalls:
    """The states of a file's CpGs, and whatever it says of their place. Arrays are (sites,)."""

    states: Mapping[str, NDArray[np.int8]]
    """By sample, as in `CalledStates`."""
    islands: Sequence[str] | Sequence[int] | None = None
    """Each site's island: its name, or else its number, from 0."""
    chroms: Sequence[str] | None = None
    positions: NDArray[np.int64] | None = None


@dataclass(frozen=True)
class Places:
    """Where rows lie, 0-based and half-open. Arrays are (rows,)."""

    chroms: Sequence[str]
    contigs: NDArray[np.int64]
    """Indices into `chroms`."""
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]


@dataclass(frozen=True)
class LevelRows:
    """A file's CpGs, probes or regions, and its samples' levels there. Arrays are (rows,)."""

    levels: Mapping[str, NDArray[np.float32]]
    """By sample, from 0 to 1. NaN is missing."""
    names: Sequence[str] | None = None
    places: Places | None = None


@dataclass(frozen=True)
class Source:
    """A file to read, and where to record what was left out or assumed."""

    head: Head
    reading: Reading
    reference: Path | None = None
    threads: int = 1
    """How many this one file may use."""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: set[str] = field(default_factory=set)
    losses: dict[str, float] = field(default_factory=dict)
    """The share that was lost, by a title such as 'Reads left out'. A large one is a warning."""
    facts: dict[str, float] = field(default_factory=dict)
    """Such as `conversion_rate`."""

    @property
    def path(self) -> Path:
        return self.head.path

    def keep(self, rows: Cytosines, wanted: NDArray[np.bool_], otherwise: str) -> Cytosines:
        """The wanted rows. The others are counted as dropped, with `otherwise` as the reason."""
        self.dropped[otherwise] += len(wanted) - int(np.count_nonzero(wanted))
        return rows.where(wanted)


class Reader(Plugin):
    """A file format. Its name is what the sheet's `format` column takes."""

    kind = "reader"
    is_general: ClassVar[bool] = False
    """True for one that gives way to any other reader that recognises the file."""

    @abstractmethod
    def recognises(self, head: Head) -> bool:
        """Whether the file could be in this format. If two readers say so, the user is asked."""

    def resembles(self, head: Head) -> bool:
        """Whether a reference genome might show the file to be in this format after all."""
        return self.recognises(head)


class CountReader(Reader):
    @abstractmethod
    def read(self, source: Source) -> Iterator[Cytosines]:
        """The file in pieces of modest size, with at most one row for a position and strand."""


class StateReader(Reader):
    @abstractmethod
    def read(self, source: Source, samples: Sequence[str]) -> StateCalls:
        """The states of the samples that the sheet assigns to this file."""


class LevelReader(Reader):
    @abstractmethod
    def read(self, source: Source, samples: Sequence[str]) -> LevelRows:
        """The levels of the samples that the sheet assigns to this file."""

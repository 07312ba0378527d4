"""Many samples' rows, read side by side, to their counts at the CpGs of the regions."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from threading import Event

from methloom.calls.cytosines import cpg_rows
from methloom.calls.sites import Observed, Pairing, could_be_cpgs, count_ambiguous
from methloom.calls.windows import OUTSIDE, Windows
from methloom.core.analysis import Job
from methloom.core.data import Islands, ReadCounts
from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Source
from methloom.threads import in_threads

MAX_STATES = 10**9
BYTES_PER_BASE = 60  # that a thread needs to pair one sample's strands

Stream = tuple[Source, Iterable[Cytosines]]


def check_size(sites: int, samples: int) -> None:
    if sites * samples > MAX_STATES:
        raise InputError(
            f"{sites:,} CpGs in {samples:,} samples are more than the limit of {MAX_STATES:,} "
            "states. Use fewer regions."
        )


def counts_in_windows(
    streams: Sequence[Stream], windows: Windows, job: Job
) -> tuple[Islands, list[ReadCounts]]:
    """A site is a CpG of a window that at least one sample covers."""
    observed = dict(enumerate(_read_all(streams, windows, job)))
    pairing = Pairing(list(observed.values()), streams[0][0].reading, job)
    pairing.check(streams[0][0].reference, job)
    sites = pairing.cpgs[windows.contain(pairing.cpgs)]
    if not len(sites):
        cause = "no sample covers a CpG in these regions. Are they of the same assembly?"
        hint = " Or give --reference, to tell the strands in CGCG." * bool(pairing.assumed_runs)
        raise InputError(cause + hint, windows.path)
    check_size(len(sites), len(streams))
    if note := windows.contigs.respelling_note(windows.path.name):
        job.note(note)

    def at_sites(index: int) -> ReadCounts:
        source, sample = streams[index][0], observed.pop(index)
        counts, ambiguous, outside = pairing.counts(sample, sites)
        source.dropped[OUTSIDE] += outside
        count_ambiguous(source, ambiguous, len(sample.keys))
        return counts

    bytes_each = BYTES_PER_BASE * len(pairing.bases)
    counts = in_threads(at_sites, list(observed), job, bytes_each=bytes_each)
    return windows.islands(sites), counts


def require_cpgs(sample: Observed, source: Source) -> None:
    if not source.reference and not could_be_cpgs(sample.bases()):
        raise InputError(
            "seems to hold cytosines outside CpGs, and does not say which. Give --reference, "
            "so that they can be left out.",
            source.path,
        )


def _read_all(streams: Sequence[Stream], windows: Windows, job: Job) -> list[Observed]:
    stopped = Event()

    def read(stream: Stream) -> Observed:
        source, pieces = stream
        rows = cpg_rows(takewhile(lambda _: not stopped.is_set(), pieces), source)
        sample = Observed.of(windows.near(rows, source), source.path)
        require_cpgs(sample, source)
        return sample

    return in_threads(read, streams, job, "Reading samples", stop=stopped.set)

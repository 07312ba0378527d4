"""Saying so, in the terminal and at the head of the report, when much of an input is left out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from methloom.core.analysis import Job
from methloom.genome.contigs import Contigs, accession_remedy

LARGE_SHARE = 0.3


def loss_of(what: str, lost: Mapping[str, int], total: int) -> dict[str, float]:
    """The share of `total` that is `lost`, under a title that gives the main reason."""
    if not any(lost.values()):
        return {}
    return {
        f"{what} left out, most as {max(lost, key=lost.__getitem__)}": sum(lost.values()) / total
    }


def warn_of_losses(shares: Mapping[str, Mapping[str, float]], job: Job) -> None:
    """`shares` are by sample and then by title. Samples with one kind of loss share a warning."""
    by_title = defaultdict(list)
    for sample, losses in shares.items():
        for title, share in losses.items():
            if share >= LARGE_SHARE:
                by_title[title].append(f"{share:.0%} in {sample}")
    for title, samples in sorted(by_title.items()):
        job.warn(f"{title}: {listed(samples)}.")


def warn_of_bare_chromosomes(
    sizes: Mapping[str, int], theirs: Iterable[str], feature: str, path: Path, job: Job
) -> None:
    """If much of a study, by the `sizes` of its chromosomes, lies where a file has nothing."""
    contigs = Contigs(theirs)
    bare = [name for name in sizes if contigs.find(name) is None]
    if (share := sum(sizes[name] for name in bare) / sum(sizes.values())) >= LARGE_SHARE:
        job.warn(
            f"{path.name} has no {feature} on {listed(bare)}, where {share:.0%} of the study lies. "
            f"{accession_remedy([*bare, *contigs.names])}".strip()
        )


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")

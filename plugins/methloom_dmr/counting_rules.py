"""The settings that turn reads into counts."""

from pathlib import Path

from methloom.core.settings import Settings, setting


class CountingRules(Settings):
    """Shared by every analysis that counts reads."""

    bin_size: int = setting(
        default=100, minimum=10, maximum=1_000_000, help="Width of the bins that reads go in."
    )
    fragment_length: int = setting(
        default=200,
        minimum=1,
        maximum=10_000,
        help="Length to which a read without a proper mate is extended.",
    )
    min_mapq: int = setting(
        default=10, minimum=0, maximum=255, help="Leave out reads of lower mapping quality."
    )
    keep_duplicates: bool = setting(default=False, help="Count reads marked as duplicates too.")
    reference: Path | None = setting(default=None, help="The genome, as FASTA. CRAM needs it.")

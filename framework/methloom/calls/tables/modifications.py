"""The names of base modifications, in the SAM tags specification (1.7) and in bedMethyl."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from methloom.calls.sites import keys_of, stranded_keys
from methloom.core.readers import Cytosines, Source

if TYPE_CHECKING:
    from methloom.calls.tables.scanner import Block

METHYL = ("m", "27551", "5mC", "5mCG", "mC", "mCG", "m5C")
HYDROXYMETHYL = ("h", "76792", "5hmC", "5hmCG", "hmC", "hmCG", "hm5C")
SUMMED = ("C", "modC")
OTHERS_OF_CYTOSINE = ("f", "76794", "5fC", "c", "76793", "5caC", "21839", "4mC")
NAME_PATTERN = r"(?i:\d(m|hm|f|ca|oxo)[ACGU]G?|h?m(\d[ACG]|CG?)|mod[ACGTUN])"
CODE_PATTERN = rf"([a-zACGTU]|\d{{5}}|{NAME_PATTERN})(,\S+)?"
FOREIGN_NAMES = ("5hmC", "hmC", "5fC", "5caC", "4mC", "6mA", "m6A", "CHG", "CHH", "GpC", "GCH")
"""What a column of free names may yet say of a row that holds no CpG's methylation."""
ONLY_SUMMED = "code C sums 5mC and 5hmC, so 5mC alone cannot be read"


def meaning_note(source: Source) -> str:
    return f"In long-read data, methylated means {source.reading.modification}."


def methylated_rows(rows: Cytosines, block: Block, source: Source) -> Cytosines:
    """A position has a row for each code. One is left, with 5hmC added to 5mC if that is wanted."""

    def has(*codes: str) -> NDArray[np.bool_]:
        # With several motifs, modkit adds each row's motif and offset.
        letters = [f"{code},CG,0"[:8] for code in codes if len(code) == 1 or code.isdecimal()]
        first = block.is_any("code", *(code[0] for code in letters), prefix=True)
        return block.is_any("code", *codes) | (first & block.is_any("code", *letters))

    methyl, hydroxymethyl, summed = has(*METHYL), has(*HYDROXYMETHYL), has(*SUMMED)
    source.notes.add(meaning_note(source))
    if source.reading.modification == "5mC":
        block.require(~summed, ONLY_SUMMED)
    else:
        rows = _with_hydroxymethyl(rows, methyl, hydroxymethyl, has(*OTHERS_OF_CYTOSINE), block)
    rows = source.keep(rows, ~hydroxymethyl, "row of 5hmC, not of 5mC")
    others = "row of another modification or motif"
    return source.keep(rows, (methyl | summed)[~hydroxymethyl], others)


def _with_hydroxymethyl(
    rows: Cytosines,
    methyl: NDArray[np.bool_],
    hydroxymethyl: NDArray[np.bool_],
    others: NDArray[np.bool_],
    block: Block,
) -> Cytosines:
    """A column of other modifications is taken for 5hmC, less those that have rows of their own."""
    keys = stranded_keys(keys_of(rows.contigs, rows.positions), rows.strands)

    def beside_methyl(siblings: NDArray[np.bool_]) -> NDArray[np.int64]:
        added = np.zeros(len(keys), np.int64)
        if siblings.any():
            owners = np.flatnonzero(methyl)[np.argsort(keys[methyl], kind="stable")]
            owners = np.append(owners, 0)[np.searchsorted(keys[owners], keys[siblings])]
            has_owner = np.ones(len(keys), bool)
            has_owner[siblings] = found = methyl[owners] & (keys[owners] == keys[siblings])
            if "other" not in block and found.mean() < 0.5:
                block.require(
                    has_owner,
                    "this 5hmC row has no 5mC row beside it. Give both in one file, sorted by "
                    "position, or the 5mC rows alone",
                )
            np.add.at(added, owners[found], rows.methylated[siblings][found])
        return added

    if "other" in block:
        added = (block.numbers("other").astype(np.int64) - beside_methyl(others)).clip(0) * methyl
        return replace(rows, methylated=rows.methylated + added)
    added = beside_methyl(hydroxymethyl)
    depth = rows.depth + added * ("unmethylated" in block or "score" in block)
    return replace(rows, methylated=np.minimum(rows.methylated + added, depth), depth=depth)

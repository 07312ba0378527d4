"""What the titles in the header of a per-cytosine table say that its columns hold."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from methloom.genome.regions import CHROM_TITLES

FILLERS = {"count", "counts", "read", "reads", "num", "number", "of", "n", "no", "calls", "est"}
SHARE = re.compile(r"percent|pct|perc|frac|freq|ratio|rate|level|beta|prop")
MEANINGS = {
    "chrom": " ".join([*CHROM_TITLES, "ref", "chrname"]),
    "position": "pos position base coordinate",
    "start": "start chromstart begin startposition startpos",
    "end": "end chromend stop endposition endpos",
    "strand": "strand",
    "context": "context",
    "code": "name code modcode modification modtype",
    "methylated": "m x mc cs meth met methyl methylated methylatedc mod modified mcount "
    "calledsitesmethylated",
    "unmethylated": "u um uc ts unmeth unmet unmethyl unmethylated unmethylatedc nonmet nonmeth "
    "nonmethylated unmod unmodified canonical canon",
    "depth": "cov coverage depth dp total totalc ct validcov validcoverage totalcoverage "
    "calledsites",
    "other": "othermod",
    "level": "methylation",
}
ROLES = {word: role for role, words in MEANINGS.items() for word in words.split()}
BASES = {"c": "methylated", "t": "unmethylated"}
"""Only beside a word such as 'count': alone, C and T may be samples."""


@lru_cache
def role_of(title: str) -> str:
    """The name of a column in a `CallTable`'s layouts, or "" for a title that says none."""
    words = _words(title)
    if any(map(SHARE.match, words)):
        return "unmethylated_level" if {"unmethylated"} & set(map(_role, words)) else "level"
    core = "".join(word for word in words if word not in FILLERS)
    if not core:
        return "depth" if {"n", "reads"} & set(words) else ""
    if core in BASES:
        return BASES[core] if len(words) > 1 else ""
    # As in nmeth and methcount.
    return ROLES.get(core) or ROLES.get(re.sub(r"^n(um)?|(counts?|reads)$", "", core), "")


def name_several_samples(titles: Iterable[str]) -> bool:
    """Whether the titles of counts come again with another first or last word, as N.1 and X.1."""
    roles = defaultdict(set)
    for title in titles:
        if role := role_of(title):
            roles[""].add(role)
        elif len(words := _words(title)) > 1:
            roles[words[0]].add(role_of(" ".join(words[1:])))
            roles[words[-1]].add(role_of(" ".join(words[:-1])))
    counted = [each for each in roles.values() if each & {"unmethylated", "depth"}]
    return sum("methylated" in each for each in counted) > 1


def _words(title: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", title).replace("%", " percent ")
    return re.findall(r"[a-z]+|\d+", spaced.casefold())


def _role(word: str) -> str | None:
    return "unmethylated" if word == "freqt" else ROLES.get(word) or BASES.get(word)

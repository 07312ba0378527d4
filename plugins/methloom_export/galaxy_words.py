"""What Galaxy's users call settings and outputs: in the forms, and so in every message."""

from pathlib import Path
from typing import Literal, get_args, get_origin
from xml.etree import ElementTree

from methloom.catalogue import entries
from methloom.core.analysis import Analysis
from methloom.core.registry import Registry
from methloom.core.settings import Declaration, Plugin, is_a
from methloom_export.export import identifier, shipped, users_settings

ADVANCED = "Advanced options"
AS_PUBLISHED = "As published, to reproduce the paper"
PROMINENT = {
    *("control", "case", "fdr", "format", "outgroup", "preset", "test_replicates"),
    *("tips", "islands", "depth", "controls", "cases", "cells", "clones"),
}
LABELS = {
    "a": "First shape of the beta distribution",
    "ambiguous_cgcg": "CGCG whose strands cannot be told",
    "b": "Second shape of the beta distribution",
    "calls": "Kind of switches to list",
    "case": "Case group",
    "control": "Control group",
    "counts": "Table of counts",
    "dirichlet": "Dirichlet concentration",
    "emission": "Distribution of counts",
    "exchange_pm": "Exchangeability of partial and methylated",
    "exchange_um": "Exchangeability of unmethylated and methylated",
    "fixed": "Fixed parameters",
    "heldout_share": "Share held out",
    "ignore": "Bases to ignore at the 5' end of read 1",
    "ignore_3prime": "Bases to ignore at the 3' end of read 1",
    "ignore_3prime_r2": "Bases to ignore at the 3' end of read 2",
    "ignore_r2": "Bases to ignore at the 5' end of read 2",
    "log_mean": "Mean of the logarithm",
    "log_sd": "Standard deviation of the logarithm",
    "manifest": "Array manifest",
    "preset": "Method",
    "reference": "Reference genome",
    "samples": "Sample sheet",
    "segments": "Copy-number segments",
    "substitution": "Rate matrix",
}
"""For the keys that do not explain themselves."""
ABBREVIATIONS = {
    "cpg": "CpG",
    "cpgs": "CpGs",
    "dmrs": "DMRs",
    "ess": "effective sample size",
    "fdr": "false discovery rate",
    "iwe": "island-wide event",
    "mapq": "mapping quality",
    "max": "maximum",
    "min": "minimum",
    "sd": "standard deviation",
}


def label_of(key: str) -> str:
    words = " ".join(ABBREVIATIONS.get(word, word) for word in key.split("_"))
    return LABELS.get(key) or words[0].upper() + words[1:]


def is_prominent(declared: Declaration) -> bool:
    """Whether a form shows it outside the advanced options."""
    return declared.required or declared.type is Path or declared.key in PROMINENT


def words_for_settings(analysis: type[Analysis], registry: Registry) -> dict[str, str]:
    offered = {each.key: each for each in users_settings(analysis)}
    words = {"--preset paper": f'"Method: {AS_PUBLISHED}"', "--format": '"Format"'}
    for entry in entries(analysis, registry):
        *groups, key = path = entry.key.split(".")
        if path[0] not in offered:
            continue
        sections = [] if is_prominent(offered[path[0]]) else [ADVANCED]
        sections += map(label_of, groups)
        where = f" (under {', '.join(sections)})" if sections else ""
        term = entry.key if groups else f"--{key.replace('_', '-')}"
        words[term] = f'"{label_of(key)}"{where}'
        for choice in _choices(entry.declared, registry):
            words.setdefault(f"{term} {choice}", f'"{label_of(key)}: {choice}"{where}')
    return words


def _choices(declared: Declaration, registry: Registry) -> list[str]:
    if is_a(declared.type, Plugin):
        return list(registry.all(declared.type))
    return list(get_args(declared.type)) if get_origin(declared.type) is Literal else []


def words_for_outputs(command: str) -> dict[str, str]:
    """By file name, from the labels in the tool's own file."""
    words = {}
    for text in shipped("galaxy_tools", ["macros.xml", f"{identifier(command)}.xml"]).values():
        for output in ElementTree.fromstring(text).iterfind(".//expand[@macro='result']"):
            is_extra = output.find("expand[@macro='if_chosen']") is not None
            where = " (under Further outputs)" * is_extra
            words[output.attrib["file"]] = f'"{output.attrib["label"]}"{where}'
    return words

"""A Nextflow module for each command. Its file inputs follow from the declared settings."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from methloom.catalogue import Entry, entries
from methloom.core.analysis import Analysis
from methloom.core.registry import Registry
from methloom.report.wording import GROSSER_2020, MAO_2014
from methloom_export.export import identifier, rendered
from methloom_export.nextflow_job import UNCHANGED
from methloom_export.packages import required_packages
from methloom_export.staging import CONVERTERS, takes_samples


class Module(NamedTuple):
    label: str
    leading: tuple[str, ...]
    """The settings that differ between a pipeline's tasks, which follow `meta` in the input."""
    stub: Mapping[str, str] = {}
    """The files that a stub run leaves in the result folder, with their content."""
    configured: bool = True


def _empty(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "") | {"run.json": "{}"}


MODULES = {
    "import": Module("process_low", ("file", "format")),
    "count": Module("process_low", ("file",)),
    "lineage": Module(
        "process_medium",
        ("samples", "chain", "combine"),
        _empty("branches.tsv", "parameters.tsv", "events.tsv", "report.html"),
    ),
    "compare": Module(
        "process_medium",
        ("samples", "part", "parts", "combine"),
        _empty("models.tsv", "lengths.tsv", "report.html"),
    ),
    "dmr": Module("process_medium", ("samples",), _empty("dmrs.tsv", "dmrs.bed", "report.html")),
    "tree": Module("process_medium", ("samples",), _empty("tree.nwk", "clones.tsv", "report.html")),
    "simulate bisulfite": Module("process_low", ("seed",), _empty("samples.csv", "truth.bed")),
    "simulate cells": Module("process_low", ("seed",), _empty("samples.csv", "true_tree.nwk")),
    "stage sample": Module(
        "process_single", ("command", "file", "format"), {"converter.txt": UNCHANGED}
    ),
    "simulate lineage": Module(
        "process_low", ("seed",), _empty("samples.csv", "islands.bed", "tree.nwk", "truth.json")
    ),
    "simulate capture": Module(
        "process_low", ("seed",), _empty("samples.csv", "counts.tsv.gz", "truth.bed")
    ),
    "score": Module(
        "process_single", ("truths", "results"), _empty("coverage.tsv", "estimates.tsv"), False
    ),
    "stage nextflow": Module(
        "process_single",
        ("command", "samples", "methylseq", "settings"),
        {f"{UNCHANGED}.tsv": "", "plan.json": '{"files": [], "chains": 0, "warnings": []}'},
        configured=False,
    ),
}
OF_DMRS = {"count", "dmr", "simulate bisulfite", "simulate capture"}
FOLDERS = {"methylseq", "inferred_tree"}
GATHERED = {"truths", "results"}
"""Settings that name one folder, which the module fills with what it is given."""


class Input(NamedTuple):
    name: str
    declaration: str
    argument: str
    type: str
    help: str


SHEET_FILES = Input("sample_files", "path(sample_files)", "", "file", "The files that it names.")


def module_of(analysis: type[Analysis]) -> Module:
    """One of another package takes its sheet first, and then its lists of files."""
    types = {each.key: each.type for each in analysis.declarations()}
    sheet = ["samples"] if takes_samples(analysis) else []
    lists = [key for key, annotation in types.items() if annotation == tuple[Path, ...]]
    return MODULES.get(analysis.name) or Module("process_medium", (*sheet, *lists), _empty())


def further_files(command: str, registry: Registry) -> list[Entry]:
    """The file settings that end a module's input, at any depth."""
    analysis = registry.get(Analysis, command)
    taken = {"out", *module_of(analysis).leading}
    every = {entry.key: entry for entry in entries(analysis, registry)}
    return [each for key, each in every.items() if each.declared.type is Path and key not in taken]


def module_files(command: str, registry: Registry) -> dict[str, str]:
    analysis = registry.get(Analysis, command)
    values = {
        "command": command,
        "name": identifier(f"methloom {command}"),
        "summary": analysis.summary(),
        "module": module_of(analysis),
        "inputs": list(_inputs(analysis, registry)),
        "doi": (MAO_2014 if command in OF_DMRS else GROSSER_2020).rpartition("doi:")[2],
        "suffix": CONVERTERS.get(command, ""),
        "packages": required_packages(analysis, registry),
    }
    folder = f"modules/methloom/{command.replace(' ', '/')}"
    return {
        f"{folder}/{name}": rendered(name, **values)
        for name in ("main.nf", "meta.yml", "environment.yml")
    }


def _inputs(analysis: type[Analysis], registry: Registry) -> Iterator[Input]:
    module = module_of(analysis)
    by_key = {entry.key: entry for entry in entries(analysis, registry)}
    for key in module.leading:
        yield _input(by_key[key])
        if key == "samples" and module.configured:
            yield SHEET_FILES
    yield from map(_input, further_files(analysis.name, registry))


def _input(entry: Entry) -> Input:
    """Files are staged under the setting's name, so that their own stay out of the script."""
    key, annotation = entry.key, entry.declared.type
    name = "sample" if key == "file" else key.replace(".", "_")  # `file` is a Nextflow function
    flag = f"--set {key}=" if "." in key else f"--{key.replace('_', '-')} "
    if key in GATHERED:
        declaration, value, type = f"path({name}, stageAs: '{name}/*')", name, "directory"
    elif annotation == tuple[Path, ...]:
        declaration = f"path({name}, stageAs: '{name}/*', arity: '0..*')"
        value, type = f"${{{name}.join(',')}}", "directory"
    elif annotation is Path:
        declaration, value, type = f"path({name}, stageAs: '{name}')", name, "file"
        type = "directory" if key in FOLDERS else type
    else:
        declaration, value = f"val({name})", f"${{{name}}}"
        type = "integer" if annotation is int else "string"
    given = f"{name} != ''" if declaration.startswith("val") else name
    quote = '"' if "$" in value else "'"
    argument = f"{given} ? {quote}{flag}{value}{quote} : ''"
    return Input(name, declaration, argument, type, entry.help())

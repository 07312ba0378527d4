"""`stage galaxy`: from a submitted form to a configuration and a sample sheet.

Paths come only from datasets. A sheet's cells name elements of a collection, never files. Each
dataset is linked under its own name, which messages and reports then show.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import yaml

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError
from methloom.core.front_end import FRONT_END_KEY, FrontEnd
from methloom.core.registry import Registry
from methloom.core.settings import Plugin, Settings, is_a, setting
from methloom_export.galaxy_form import AUTOMATIC
from methloom_export.galaxy_words import words_for_outputs, words_for_settings
from methloom_export.sample_names import group_of, joined, without_endings
from methloom_export.staging import (
    ALONG_A_TREE,
    Stage,
    digest,
    numbered,
    takes_samples,
    write_sheet,
)

if TYPE_CHECKING:
    from methloom.text.sheet import Row

Form = Mapping[str, Any]
LAYOUT = {"design", "tree_source", "regions_source", "genome", "method", "advanced"}
"""Conditionals and sections that only arrange a form."""
CONFIGURATION, OWN_SHEET, TYPED_TREE = "analysis.yaml", "the list of samples", "the typed tree"
OUTS = ("results", "output", "sample.cpg", "sample.bins")
"""What the tools give as `--out`."""
MEMBERS_OF_A_PAIR = {"forward": "_1", "reverse": "_2", "unpaired": ""}
"""Galaxy's list builder takes replicates that end in _1 and _2 for a pair of reads."""


class StageGalaxy(Stage):
    """Turn a submitted Galaxy form into analysis.yaml. The Galaxy tools call this."""

    name = "stage galaxy"

    form: Path = setting(help="The form's values, as Galaxy writes them in JSON.")

    def run(self, job: Job) -> Result:
        analysis = job.registry.get(Analysis, self.command)
        layout = LAYOUT - {each.key for each in analysis.declarations()}
        submitted = json.loads(self.form.read_bytes(), object_hook=_unless_absent)
        form = dict(_unpacked(submitted, layout))
        galaxy = FrontEnd(
            "Galaxy",
            settings=words_for_settings(analysis, job.registry),
            files={CONFIGURATION: "", OWN_SHEET: ""} | dict.fromkeys(OUTS, "the history"),
            outputs=words_for_outputs(self.command),
        )
        self.out.mkdir(parents=True)
        values = self._values(analysis, form, job.registry)
        if form.get("newick"):
            (self.out / TYPED_TREE).write_text(form["newick"], encoding="utf-8")
            values["tree"] = TYPED_TREE
        if takes_samples(analysis):
            with galaxy.wording_errors():
                rows, warnings = self._samples(form, values, job)
            values["samples"] = f"sheet/{rows[0].sheet.name}"
            write_sheet(rows, self.out / values["samples"])
            galaxy = replace(galaxy, warnings=warnings, verbatim=_mistakable(rows, galaxy))
        datasets = {path.name for path in self.out.glob("*/*") if path.is_symlink()}
        files = {name: words for name, words in galaxy.files.items() if name not in datasets}
        values[FRONT_END_KEY] = asdict(replace(galaxy, files=files))
        text = yaml.safe_dump(values, allow_unicode=True, sort_keys=False)
        (self.out / CONFIGURATION).write_text(text, encoding="utf-8")
        return Result(self.out, f"Wrote {CONFIGURATION} in {self.out}")

    def _values(self, settings: type[Settings], form: Form, registry: Registry) -> dict[str, Any]:
        return {
            declared.key: self._value(declared.type, form[declared.key], registry)
            for declared in settings.declarations()
            if form.get(declared.key) not in (None, "", AUTOMATIC, {"name": AUTOMATIC})
        }

    def _value(self, annotation: Any, given: Any, registry: Registry) -> Any:
        if annotation is Path:
            return self._link(given)
        if Path in get_args(annotation):
            return [self._link(dataset) for dataset in given if dataset]
        if is_a(annotation, Plugin):
            plugin = registry.get(annotation, given["name"])
            return {"name": plugin.name, **self._values(plugin, given, registry)}
        return self._values(annotation, given, registry) if is_a(annotation, Settings) else given

    def _link(self, dataset: Form) -> str:
        """Returns the link's path below `out`. It holds nothing that a file name or cell cannot."""
        name = re.sub(r"[/\\\x00-\x1f\x7f-\x9f\u2028\u2029]", "_", _identifier(dataset))
        name = name.encode()[:200].decode(errors="ignore").strip(". ") or "dataset"
        link = self.out / digest(dataset["source_path"]) / name
        if not link.is_symlink():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(dataset["source_path"])
        return str(link.relative_to(self.out))

    def _cell(self, dataset: Form) -> str:
        return f"../{self._link(dataset)}"

    def _samples(self, form: Form, values: Form, job: Job) -> tuple[list[Row], list[str]]:
        """The sheet's rows, and warnings."""
        if "control_files" in form:
            return numbered(self._two_groups(form), OWN_SHEET), []
        if not form.get("sheet"):
            if form.get("counts"):
                raise InputError('a table needs a "Sample sheet" that gives each column its group')
            return numbered(self._one_for_each(form["files"], values), OWN_SHEET), []
        rows = self.rows_of(self.out / self._link(form["sheet"]), job)
        if form.get("counts"):  # the cells name columns of the table
            return rows, []
        files = {_identifier(each): self._cell(each) for each in form["files"]}
        return joined(rows, files, self.file_columns(), "the collection has no element")

    def _one_for_each(self, elements: Sequence[Form], values: Form) -> Iterator[dict[str, str]]:
        """An element keeps a file's ending only if the tree or the outgroup spells it so."""
        from methloom.text.opening import open_bytes

        spelt = str(values.get("outgroup", "")).encode()
        if "tree" in values:
            with open_bytes(self.out / values["tree"]) as tree:
                spelt += tree.read()
        samples = without_endings([_identifier(each) for each in elements])
        for element in elements:
            name, (pair, *member) = _identifier(element), _identifiers(element)
            cells = {"sample": name if name.encode() in spelt else samples[name]}
            if member and self.command in ALONG_A_TREE:
                cells["node"] = name if name.encode() in spelt else without_endings([pair])[pair]
            if self.command == "dmr":
                cells["group"] = group_of(cells["sample"])
            yield {**cells, "file": self._cell(element)}

    def _two_groups(self, form: Form) -> Iterator[dict[str, str]]:
        controls, cases = form["control_files"], form["case_files"]
        in_control = {each["source_path"] for each in controls}
        if both := [f"'{_identifier(x)}'" for x in cases if x["source_path"] in in_control]:
            raise InputError(f"both groups hold {', '.join(both)}. Give each its own collection.")
        names = [_identifier(each) for each in (*controls, *cases)]
        samples = without_endings(names)
        for group, elements in ((form["control"], controls), (form["case"], cases)):
            prefix = "" if len(set(names)) == len(names) else f"{group} "
            for each in elements:
                sample = prefix + samples[_identifier(each)]
                yield {"sample": sample, "group": group, "file": self._cell(each)}


def _unless_absent(value: Form) -> Form | None:
    """Galaxy writes an optional dataset that was left out as one without a path."""
    return value if value.get("source_path", True) else None


def _unpacked(form: Form, layout: set[str]) -> Iterator[tuple[str, Any]]:
    for key, value in form.items():
        yield from _unpacked(value, layout) if key in layout else [(key, value)]


def _identifiers(dataset: Form) -> list[str]:
    """A collection's element has one for each level of nesting."""
    identifier = dataset["element_identifier"]
    return [identifier] if isinstance(identifier, str) else identifier


def _identifier(dataset: Form) -> str:
    name, *members = _identifiers(dataset)
    return name + "".join(MEMBERS_OF_A_PAIR.get(each, f"_{each}") for each in members)


def _mistakable(rows: Sequence[Row], galaxy: FrontEnd) -> list[str]:
    """The sheet's names that would be reworded."""
    cells = {row[column] for row in rows for column in ("sample", "node", "parent", "group")}
    return sorted(cell for cell in cells if galaxy.worded_with_outputs(cell) != cell)

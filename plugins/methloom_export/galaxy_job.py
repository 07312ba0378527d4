"""`stage galaxy`: from a submitted form to a configuration and a sample sheet.

Paths come only from datasets. A sheet's cells name elements of a collection, never files.
"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, get_args

import yaml

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError, suggestion
from methloom.core.registry import Registry
from methloom.core.settings import Plugin, Settings, is_a, setting
from methloom_export.galaxy_form import AUTOMATIC
from methloom_export.staging import SHEET, Stage, safe_name, takes_samples

if TYPE_CHECKING:
    from methloom.text.sheet import Row

Form = Mapping[str, Any]
LAYOUT = {"design", "tree_source", "genome", "method", "advanced"}
"""Conditionals and sections that only arrange a form."""


class StageGalaxy(Stage):
    """Turn a submitted Galaxy form into analysis.yaml. The Galaxy tools call this."""

    name = "stage galaxy"

    form: Path = setting(help="The form's values, as Galaxy writes them in JSON.")

    def run(self, job: Job) -> Result:
        analysis = job.registry.get(Analysis, self.command)
        layout = LAYOUT - {each.key for each in analysis.declarations()}
        submitted = json.loads(self.form.read_bytes(), object_hook=_unless_absent)
        form = dict(_unpacked(submitted, layout))
        self.out.mkdir(parents=True)
        values = self._values(analysis, form, job.registry)
        if form.get("newick"):
            (self.out / "typed.nwk").write_text(form["newick"], encoding="utf-8")
            values["tree"] = "typed.nwk"
        if takes_samples(analysis) and (rows := self._samples(form, job)):
            self.write_sheet(rows)
            values["samples"] = SHEET
        text = yaml.safe_dump(values, allow_unicode=True, sort_keys=False)
        (self.out / "analysis.yaml").write_text(text, encoding="utf-8")
        return Result(self.out, f"Wrote analysis.yaml in {self.out}")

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
            return [self._link(dataset) for dataset in given]
        if is_a(annotation, Plugin):
            plugin = registry.get(annotation, given["name"])
            return {"name": plugin.name, **self._values(plugin, given, registry)}
        return self._values(annotation, given, registry) if is_a(annotation, Settings) else given

    def _link(self, dataset: Form) -> str:
        """Messages then name the dataset, where Galaxy's own file names say nothing."""
        link = self.out / safe_name(_identifier(dataset), dataset["source_path"])
        if not link.is_symlink():
            link.symlink_to(dataset["source_path"])
        return link.name

    def _samples(self, form: Form, job: Job) -> list[dict[str, str]]:
        if "control_files" in form:
            return self._two_groups(form)
        files = {_identifier(each): self._link(each) for each in form.get("files", ())}
        if not form.get("sheet"):
            return [{"sample": name, "file": file} for name, file in files.items()]
        rows = self.rows_of(self.out / self._link(form["sheet"]), job)
        if form.get("counts"):  # the cells name columns of the table
            return [dict(row.cells) for row in rows]
        return _joined(rows, files, self.file_columns(), job)

    def _two_groups(self, form: Form) -> list[dict[str, str]]:
        members = [
            (form[role], each) for role in ("control", "case") for each in form[f"{role}_files"]
        ]
        distinct = len({_identifier(each) for _, each in members}) == len(members)
        return [
            {
                "sample": _identifier(each) if distinct else f"{group} {_identifier(each)}",
                "group": group,
                "file": self._link(each),
            }
            for group, each in members
        ]


def _unless_absent(value: Form) -> Form | None:
    """Galaxy writes an optional dataset that was left out as one without a path."""
    return value if value.get("source_path", True) else None


def _unpacked(form: Form, layout: set[str]) -> Iterator[tuple[str, Any]]:
    for key, value in form.items():
        yield from _unpacked(value, layout) if key in layout else [(key, value)]


def _identifier(dataset: Form) -> str:
    """A collection's element has a list of identifiers, one for each level of nesting."""
    identifier = dataset["element_identifier"]
    return identifier if isinstance(identifier, str) else str(identifier[-1])


def _joined(
    rows: list[Row], files: Mapping[str, str], columns: tuple[str, ...], job: Job
) -> list[dict[str, str]]:
    """A row takes the element that its `file` cell names, or else the one named like its sample."""
    from methloom.text.sheet import name_key

    by_key = {name_key(name): file for name, file in files.items()}

    def element(row: Row, column: str) -> str:
        names = [row[column], PureWindowsPath(row[column]).name]
        names += [row["sample"]] if column == "file" else []
        for name in map(name_key, names):
            if name in by_key:
                return by_key[name]
        wanted = row[column] or row["sample"]
        raise row.error(f"the collection has no element '{wanted}'. {suggestion(wanted, files)}")

    def only_places_a_node(row: Row) -> bool:
        return "parent" in row.cells and not row["file"] and name_key(row["sample"]) not in by_key

    joined = []
    for row in rows:
        cells = {**row.cells, **{each: element(row, each) for each in columns[1:] if row[each]}}
        joined.append({**cells, "file": "" if only_places_a_node(row) else element(row, "file")})
    used = {cells.get(column) for cells in joined for column in columns}
    if unused := [name for name, file in files.items() if file not in used]:
        if bare := [cells["sample"] for cells in joined if not cells["file"]]:
            raise InputError(
                f"the sheet has no sample '{unused[0]}'. {suggestion(unused[0], bare)}"
            )
        job.note(f"Left out, as the sheet does not name them: {', '.join(unused)}.")
    return joined

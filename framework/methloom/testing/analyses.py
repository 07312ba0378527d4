"""Conformance tests for analyses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from methloom.core.analysis import Analysis, Result
from methloom.core.errors import InputError
from methloom.report.reporting import Reporting
from methloom.storage.provenance import RUN_FILE
from methloom.testing.base import PluginTests


class AnalysisTests(PluginTests[Analysis]):
    """For an analysis that writes a folder."""

    interface = Analysis

    def inputs(self, folder: Path) -> Mapping[str, Any]:
        """Override this to write small input files, and to return the settings that name them."""
        return {}

    def analysed(self, folder: Path, out: str, **settings: Any) -> Result:
        (inputs := folder / f"{out}-inputs").mkdir(exist_ok=True)
        return self.run(
            self.name, out=folder / out, **self.inputs(inputs), **self.settings, **settings
        )

    def test_it_writes_a_record_and_a_summary(self, tmp_path: Path) -> None:
        result = self.analysed(tmp_path, "out")
        assert result.summary, "the result needs a summary"
        assert (result.out / RUN_FILE).is_file(), "write into `result_folder`"
        if issubclass(self.plugin_class(), Reporting):
            assert (result.out / "report.html").is_file(), "call `write_report`"

    def test_earlier_files_are_not_replaced_unasked(self, tmp_path: Path) -> None:
        (tmp_path / "out").mkdir()
        (tmp_path / "out" / "notes.txt").write_text("mine")
        try:
            self.analysed(tmp_path, "out")
        except InputError:
            assert [each.name for each in (tmp_path / "out").iterdir()] == ["notes.txt"]
        else:
            raise AssertionError("it wrote into a folder that was in use")

    def test_one_seed_gives_the_same_tables_at_any_thread_count(self, tmp_path: Path) -> None:
        one, three = (self.analysed(tmp_path, f"out{n}", threads=n).out for n in (1, 3))
        for table in one.glob("*.tsv"):
            assert (three / table.name).read_bytes() == table.read_bytes(), f"{table.name} differs"

"""Conformance tests for readers of read counts."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from methloom.calls.recognition import read_head
from methloom.calls.sample import counts_table
from methloom.core.analysis import Job
from methloom.core.configuration import build
from methloom.core.errors import InputError
from methloom.core.readers import CountReader, ReadingInputs
from methloom.testing.base import PluginTests

OTHER_FILES = [
    b"sample,file\na,a.cov\n",
    b">chr1\nACGT\n",
    b"chr1\t100\t900\tisland\n",
    bytes(range(256)),
]


class CountReaderTests(PluginTests[CountReader]):
    """For a file format."""

    interface = CountReader
    example: ClassVar[bytes]
    """A small file."""
    expected: ClassVar[Sequence[tuple[str, int, int, int]]]
    """Its CpGs in order: the chromosome, the C's 0-based position, methylated reads, all reads."""

    def counts(self, folder: Path, content: bytes, format: str | None = None) -> list[Any]:
        (path := folder / "sample").write_bytes(content)
        job = Job(self.registry())
        return counts_table(path, format, build(ReadingInputs, {}, job.registry), job).rows()

    def test_the_example_is_recognised_and_read(self, tmp_path: Path) -> None:
        for format in (self.name, None):
            assert self.counts(tmp_path, self.example, format) == list(self.expected)

    def test_it_is_read_compressed(self, tmp_path: Path) -> None:
        assert self.counts(tmp_path, gzip.compress(self.example)) == list(self.expected)

    def test_other_files_are_not_recognised(self, tmp_path: Path) -> None:
        for content in OTHER_FILES:
            (path := tmp_path / "other").write_bytes(content)
            assert not self.plugin().recognises(read_head(path)), f"it takes {content!r:.40}"

    def test_damage_is_an_input_error(self, tmp_path: Path) -> None:
        assert self.counts(tmp_path, self.example, self.name)
        try:
            self.counts(tmp_path, self.example + b"this is\tno row\n", self.name)
        except InputError:
            return
        raise AssertionError("a damaged file was read without an InputError")

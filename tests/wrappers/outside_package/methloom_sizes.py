"""Another package's analysis and family. It counts as installed once this folder is on the path."""

from pathlib import Path
from typing import Literal

from methloom import hookimpl
from methloom.core.analysis import Analysis, Result
from methloom.core.settings import setting
from methloom.storage.outputs import result_folder
from methloom.text.sheet import read_sheet
from methloom_emissions.poisson import Poisson


class FileSizes(Analysis):
    """Measure each sample's file in lines & bytes."""

    name = "file-sizes"

    samples: Path = setting(help="Sheet with sample and file.")
    method: Literal["lines", "bytes"] = setting(default="lines", help="What to count.")
    reference: Path | None = setting(default=None, help="One more file to measure.")

    def run(self, job):
        with result_folder(self, job) as folder:
            rows = read_sheet(self.samples, job, required=["file"]).rows
            files = {row["sample"]: row.file() for row in rows}
            files |= {"reference": self.reference} if self.reference else {}
            lines = [f"{name}\t{self.size(path)}\n" for name, path in files.items()]
            (folder / "sizes.tsv").write_text("".join(lines))
        return Result(self.out, f"Measured {len(files)} files.")

    def size(self, path):
        content = path.read_bytes()
        return content.count(b"\n") if self.method == "lines" else len(content)


class OtherPoisson(Poisson):
    """The same counts under another name."""

    name = "other-poisson"


@hookimpl
def methloom_plugins():
    return [FileSizes, OtherPoisson]

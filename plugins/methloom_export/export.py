"""What every `export` subcommand does with the files that it generates."""

from abc import abstractmethod

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError
from methloom.core.registry import Registry
from methloom.core.settings import setting
from methloom.storage.outputs import whole_file


class Export(Analysis):
    overwrite: bool = setting(default=True, help="Replace earlier versions of the generated files.")

    @abstractmethod
    def files(self, registry: Registry) -> dict[str, str]:
        """Each file's text, by its path below `out`."""

    def run(self, job: Job) -> Result:
        files = {self.out / name: text for name, text in self.files(job.registry).items()}
        for path in files:
            if path.exists() and not self.overwrite:
                raise InputError("already exists. Choose another --out, or add --overwrite.", path)
        for path, text in files.items():
            with whole_file(path) as draft:
                draft.write_text(text, encoding="utf-8")
        return Result(self.out, f"Wrote {', '.join(path.name for path in files)} in {self.out}")


def configurable_analyses(registry: Registry) -> dict[str, type[Analysis]]:
    return {
        name: each for name, each in registry.all(Analysis).items() if not issubclass(each, Export)
    }

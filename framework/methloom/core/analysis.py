"""The analysis interface: a subcommand, and what it is given while it runs."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from methloom.core.configuration import Layer, build, merged
from methloom.core.cpus import cpus_given
from methloom.core.errors import InputError
from methloom.core.front_end import FRONT_END_KEY, FrontEnd
from methloom.core.registry import Registry
from methloom.core.settings import Plugin, setting
from methloom.core.yaml_file import place_of


class Display:
    """Where progress and messages go. This one is silent; the command line brings its own."""

    def note(self, message: str) -> None:
        """Tell the user something."""

    @contextmanager
    def progress(self, description: str) -> Iterator[Callable[[float], None]]:
        """Yield a function, safe to call from any thread, that takes the share done (0 to 1)."""
        yield lambda share: None


@dataclass
class Job:
    """One run of an analysis: its surroundings, and its provenance as that accumulates."""

    registry: Registry
    display: Display = field(default_factory=Display)
    threads: int = 1
    inputs: list[Path] = field(default_factory=list)
    """Every file read. Each is hashed for run.json, and none may be overwritten."""
    dropped: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Rows left out, by sample or file and then by reason."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those of the notes that are cause to doubt the result."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Further entries of run.json."""
    front_end: FrontEnd = field(default_factory=FrontEnd)

    def note(self, message: str) -> None:
        """Tell the user something now, and keep it for run.json."""
        self.notes.append(message)
        self.display.note(self.front_end.worded(message))

    def warn(self, message: str) -> None:
        """A note that also heads the verdict, which then cannot be a clean one."""
        self.warnings.append(message)
        self.note(message)


@dataclass(frozen=True)
class Result:
    """What an analysis wrote, and its answer in a few plain lines."""

    out: Path
    summary: str
    converged: bool = True


class Analysis(Plugin):
    """A subcommand. A space in its name nests it, as in `simulate lineage`."""

    kind = "analysis"
    hidden: ClassVar[bool] = False
    """True for one that only other programs call, to keep it out of the help."""

    out: Path = setting(help="Folder for the results.")
    overwrite: bool = setting(default=False, help="Replace earlier results at `out`.")
    preset: Literal["paper"] | None = setting(
        default=None, help="Use the published method's choices in place of the defaults."
    )
    seed: int = setting(default=1, minimum=0, help="Seed of all random numbers.")
    threads: int | None = setting(
        default=None, minimum=1, maximum=1024, help="Threads to use; by default, the CPUs given."
    )

    @classmethod
    def completed(cls, values: Layer, registry: Registry) -> Layer:
        """The user's values, with any defaults that depend on other values."""
        return values

    @abstractmethod
    def run(self, job: Job) -> Result:
        """Read the inputs, do the work and write the results."""


def configure(name: str | None, layers: list[Layer], registry: Registry) -> Analysis:
    """The analysis called `name`, or else named by the layers' `analysis` key, with its values."""
    values = dict(merged(layers))
    values.pop(FRONT_END_KEY, None)
    written = values.pop("analysis", None) or name
    if written is None:
        raise InputError("the configuration needs a line such as 'analysis: lineage'")
    if name and written != name:
        raise InputError(f"this configures '{written}', not '{name}'", *place_of(written))
    analysis = registry.get(Analysis, str(written))
    completed = analysis.completed(values, registry)
    return build(analysis, completed, registry, paper=values.get("preset") == "paper")


def execute(
    analysis: Analysis, registry: Registry, display: Display, front_end: FrontEnd | None = None
) -> Result:
    job = Job(registry, display, analysis.threads or cpus_given())
    job.front_end = front_end or job.front_end
    for warning in job.front_end.warnings:
        job.warn(warning)
    return analysis.run(job)

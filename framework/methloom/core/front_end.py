"""Messages in the words of the front end that shows them.

Code names a setting as its flag or dotted key, an output by its file's name, and an input by its
path. A wrapper says under the configuration's key `front_end` what its users call these. Text is
reworded once, as it leaves the program. What stands in single quotes is never changed, and a
sentence that begins "On the command line," is left out.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from methloom.core.errors import InputError

FRONT_END_KEY = "front_end"
QUOTED = r"(?<!\w)'.*?'(?!\w)"
FOR_THE_COMMAND_LINE = re.compile(r" On the command line, [^.]*\.")


@dataclass(frozen=True)
class FrontEnd:
    """Without a name it is the command line, whose words are the code's own."""

    name: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    """By flag, by flag and value, or by dotted key."""
    files: Mapping[str, str] = field(default_factory=dict)
    """By name, for files in the job's folder. Empty for one that the user never sees."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """By file name, where the results do not come as a folder."""
    verbatim: Sequence[str] = ()
    """The user's own names, if they could be taken for any of the above."""
    warnings: Sequence[str] = ()
    """What the wrapper found while it prepared the job."""

    @classmethod
    def of(cls, configuration: Mapping[str, Any]) -> FrontEnd:
        try:
            return cls(**configuration.get(FRONT_END_KEY) or {})
        except TypeError as error:
            raise InputError(f"'{FRONT_END_KEY}' is written by the wrappers. Remove it.") from error

    def name_of(self, path: Path) -> str:
        return self.files.get(path.name, path.name)

    def worded(self, text: str) -> str:
        """For errors and notes. They cite inputs, and an input may be named like an output."""
        return self._replaced(text, self.settings)

    def worded_with_outputs(self, text: str) -> str:
        return self._replaced(text, {**self.settings, **self.outputs})

    def worded_throughout(self, value: Any) -> Any:
        """Plain data, with its keys and texts reworded."""
        if isinstance(value, Mapping):
            return {self.worded(key): self.worded_throughout(value[key]) for key in value}
        if isinstance(value, list | tuple):
            return [self.worded_throughout(each) for each in value]
        return self.worded(value) if isinstance(value, str) else value

    @contextmanager
    def wording_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self.name:
                raise
            place = error.path and self.name_of(error.path)
            cause = self.worded(error.cause)
            raise InputError(cause, Path(place) if place else None, error.line) from error

    def _replaced(self, text: str, terms: Mapping[str, str]) -> str:
        if not self.name:
            return text
        text = FOR_THE_COMMAND_LINE.sub("", text)
        in_job_folder = re.escape(str(Path.cwd())) + r"/(?:\w+/)*([\w.-]*\w)?"
        text = re.sub(in_job_folder, lambda path: self.files.get(path[1], path[1] or ""), text)
        terms = {**terms, **{name: name for name in self.verbatim}}
        longest_first = map(re.escape, sorted(terms, key=len, reverse=True))
        whole_term = rf"(?<![\w.-])(?:{'|'.join(longest_first)})(?![\w-]|\.\w)"
        return re.sub(f"{QUOTED}|{whole_term}", lambda found: terms.get(found[0], found[0]), text)

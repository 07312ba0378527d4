"""Reading a YAML configuration as text that remembers where it was written.

No value is given a type here: YAML 1.1 reads `1e-3` as text and `no` as false, so the declared
setting decides instead.
"""

from pathlib import Path
from typing import Any

import yaml

from methloom.core.errors import InputError

MAX_BYTES = 200_000
MAX_VALUES = 20_000  # counted after aliases are expanded
MAX_DEPTH = 20
NULLS = ("", "~", "null", "Null", "NULL")


class Written(str):
    """A key or value in a file."""

    path: Path
    line: int


def place_of(value: object) -> tuple[Path | None, int | None]:
    return (value.path, value.line) if isinstance(value, Written) else (None, None)


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's mapping, with every scalar a `Written` or None."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"a configuration may have at most {MAX_BYTES:,} bytes", path)
        document = _Converter(path).convert(yaml.compose(content, yaml.BaseLoader))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"not valid YAML: {cause}", path, line) from error
    except yaml.YAMLError as error:
        raise InputError("not UTF-8 text. Save it as UTF-8.", path) from error
    except RecursionError as error:
        raise InputError(f"nested more than {MAX_DEPTH} deep", path) from error
    if not isinstance(document, dict):
        raise InputError("expected lines of the form 'key: value'", path)
    return document


class _Converter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.values = 0

    def convert(self, node: yaml.Node | None, depth: int = 0) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise InputError(f"more than {MAX_VALUES:,} values, counting aliases", self.path)
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for key_node, value_node in node.value:
                key = self.written(key_node)
                if key in mapping:
                    raise InputError(f"'{key}' is given twice", *place_of(key))
                mapping[key] = self.convert(value_node, depth + 1)
            return mapping
        if node is None or (node.value in NULLS and not getattr(node, "style", None)):
            return None
        return self.written(node)

    def written(self, node: yaml.Node) -> Written:
        line = node.start_mark.line + 1
        if not isinstance(node, yaml.ScalarNode):
            raise InputError("a key must be plain text", self.path, line)
        text = Written(node.value)
        text.path, text.line = self.path, line
        return text

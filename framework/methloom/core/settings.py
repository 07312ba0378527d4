"""Settings, declared once. Schemas, flags, help and the manual's tables all derive from them."""

import dataclasses
from abc import ABC
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import NoneType
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)


def setting(
    *,
    help: str,
    default: Any = dataclasses.MISSING,
    minimum: float | None = None,
    maximum: float | None = None,
    above: float | None = None,
    below: float | None = None,
) -> Any:
    """Declare one field of a `Settings` class. Without a default it is required.

    The annotation gives the type: bool, int, float, str, Path, a Literal of strings,
    `tuple[X, ...]`, `X | None`, another `Settings` class (default: a mapping), or a kind of
    plugin (default: a plugin's name).
    """
    bounds = {
        "minimum": minimum,
        "maximum": maximum,
        "exclusiveMinimum": above,
        "exclusiveMaximum": below,
    }
    given = {keyword: bound for keyword, bound in bounds.items() if bound is not None}
    metadata = {"help": help, "default": default, "bounds": given}
    return dataclasses.field(default_factory=lambda: default, metadata=metadata)


class Declaration(NamedTuple):
    """One setting. `type` is the annotation without its `| None`; `bounds` are JSON Schema's."""

    key: str
    type: Any
    nullable: bool
    default: Any
    help: str
    bounds: dict[str, float]

    @property
    def required(self) -> bool:
        return self.default is dataclasses.MISSING


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(setting,))
class Settings:
    """Base of frozen dataclasses whose fields are made by `setting`."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, kw_only=True)

    @classmethod
    def declarations(cls) -> Iterator[Declaration]:
        annotations = get_type_hints(cls)
        for field in dataclasses.fields(cls):
            annotation = annotations[field.name]
            nullable = NoneType in get_args(annotation)
            value_type = get_args(annotation)[0] if nullable else annotation
            if not _is_setting_type(value_type):
                raise TypeError(f"the setting '{field.name}' cannot have the type {annotation}")
            yield Declaration(field.name, value_type, nullable, **field.metadata)

    def resolved(self) -> dict[str, Any]:
        """Every value as plain data, in the shape of the YAML configuration."""
        return {field.name: _plain(getattr(self, field.name)) for field in dataclasses.fields(self)}


class Plugin(Settings, ABC):
    """Base of every interface. A plugin's fields are its settings; its docstring is its help."""

    kind: ClassVar[str]
    name: ClassVar[str]
    paper_preset: ClassVar[Mapping[str, Any]] = {}
    """The defaults that `--preset paper` changes."""

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or "").strip().partition("\n")[0]

    def resolved(self) -> dict[str, Any]:
        return {"name": self.name, **super().resolved()}


def is_a(annotation: Any, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)


def _is_setting_type(annotation: Any) -> bool:
    if get_origin(annotation) is tuple:
        return _is_setting_type(get_args(annotation)[0])
    simple = annotation in (bool, int, float, str, Path)
    return simple or get_origin(annotation) is Literal or is_a(annotation, Settings)


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.resolved()
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value

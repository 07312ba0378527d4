"""Galaxy's form elements, from declared settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin
from xml.etree.ElementTree import Element

from methloom.catalogue import default_text, is_group
from methloom.core.analysis import Analysis
from methloom.core.configuration import Layer, chosen_name, merged
from methloom.core.registry import Registry
from methloom.core.settings import Declaration, Plugin, Settings, is_a
from methloom_export.export import users_settings
from methloom_export.galaxy_words import ADVANCED, AS_PUBLISHED, is_prominent, label_of
from methloom_export.packages import is_outside
from methloom_export.staging import ALONG_A_TREE, takes_samples

AUTOMATIC = "_automatic"
"""Stands for an empty value, which a conditional's select cannot have."""

IN_THE_TOOL_FILES = {"samples", "file", "format", "reference", "tree", "counts", "control", "case"}
FOLLOWS_OTHER_SETTINGS = {"sampler"}
TYPES = {int: "integer", float: "float"}


def element(
    tag: str, children: Iterable[Element] = (), /, text: str = "", **values: Any
) -> Element:
    """Attributes that are None are left out."""
    made = Element(tag, {key: _text(value) for key, value in values.items() if value is not None})
    made.extend(children)
    made.text = text or None
    return made


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def form_of(analysis: type[Analysis], registry: Registry) -> list[Element]:
    """Files and the settings that most users touch, then all others in a closed section."""
    elsewhere = IN_THE_TOOL_FILES | ({"regions"} if analysis.name in ALONG_A_TREE else set())
    if is_outside(analysis, registry):
        elsewhere = {"samples"} if takes_samples(analysis) else set()
        elsewhere |= set() if analysis.paper_preset else {"preset"}
    offered = [each for each in users_settings(analysis) if each.key not in elsewhere]
    keys = [each.key for each in offered]
    shown = [each.key for each in offered if is_prominent(each) and each.key != "preset"]
    rare = [key for key in keys if key not in {*shown, "preset"}]

    def advanced(paper: bool) -> Element:
        fields = _Form(registry, paper).fields(analysis, {})
        chosen = [fields[key] for key in rare]
        return element("section", chosen, name="advanced", title=ADVANCED, expanded=False)

    fields = _Form(registry, paper=False).fields(analysis, {})
    if "preset" not in keys:
        return [*(fields[key] for key in shown), advanced(False)]
    # A form submits every value, so each preset needs fields with its own defaults.
    presets = [
        (AUTOMATIC, "Recommended", [advanced(False)]),
        ("paper", AS_PUBLISHED, [advanced(True)]),
    ]
    method = _conditional("method", presets, AUTOMATIC, name="preset", label=label_of("preset"))
    return [*(fields[key] for key in shown), method]


def default_state(fields: Iterable[Element]) -> dict[str, Any]:
    """The values of an untouched form, as a workflow's step stores them."""
    state: dict[str, Any] = {}
    for field in fields:
        name, kind = field.attrib["name"], field.get("type", field.tag)
        selected = [each.get("value") for each in field.iterfind("option[@selected]")]
        if kind == "conditional":
            (choice,) = default_state(field[:1]).values()
            case = next(each for each in field.iterfind("when") if each.get("value") == choice)
            state[name] = default_state([field[0], *case])
        elif kind == "section":
            state[name] = default_state(field)
        elif kind == "select":
            state[name] = selected if field.get("multiple") else next(iter(selected), None)
        else:
            state[name] = (
                field.get("checked") == "true" if kind == "boolean" else field.get("value")
            )
    return state


def options_of(interface: type[Plugin], registry: Registry) -> list[Element]:
    return [
        element("option", text=_offer(plugin), value=name)
        for name, plugin in registry.all(interface).items()
    ]


def _offer(plugin: type[Plugin]) -> str:
    return f"{plugin.name}: {plugin.summary().rstrip('.')}"


@dataclass(frozen=True)
class _Form:
    registry: Registry
    paper: bool

    def fields(self, settings: type[Settings], given: Layer) -> dict[str, Element]:
        """By key. `given` are defaults from further out, which win over the declared ones."""
        declared = list(settings.declarations())
        preset = settings.paper_preset if self.paper and issubclass(settings, Plugin) else {}
        defaults = merged([{each.key: each.default for each in declared}, preset, given])
        return {
            each.key: self._field(each._replace(default=defaults[each.key])) for each in declared
        }

    def _field(self, declared: Declaration) -> Element:
        label = label_of(declared.key)
        if is_group(declared.type):
            fields = self.fields(declared.type, declared.default).values()
            return element("section", fields, name=declared.key, title=label, help=declared.help)
        if is_a(declared.type, Plugin):
            return self._plugin_choice(declared, label)
        return _parameter(declared, label)

    def _plugin_choice(self, declared: Declaration, label: str) -> Element:
        usual = chosen_name(declared.default)
        given = declared.default if isinstance(declared.default, Mapping) else {}
        cases = [
            (name, _offer(plugin), [*self.fields(plugin, given if name == usual else {}).values()])
            for name, plugin in self.registry.all(declared.type).items()
        ]
        if declared.key in FOLLOWS_OTHER_SETTINGS or not usual:
            cases, usual = [(AUTOMATIC, "Automatic", []), *cases], AUTOMATIC
        return _conditional(
            declared.key, cases, usual, name="name", label=label, help=declared.help
        )


def _parameter(declared: Declaration, label: str) -> Element:
    key, annotation = declared.key, declared.type
    many = get_origin(annotation) is tuple
    item = get_args(annotation)[0] if many else annotation
    optional = declared.nullable or (many and not declared.required) or None
    default = default_text(declared)
    children: list[Element] = []
    values: dict[str, Any]
    if item is Path:
        # methloom reads a file by its content. Any narrower format lets Galaxy convert it first.
        values = {"type": "data", "format": "data", "multiple": many or None}
    elif get_origin(item) is Literal:
        values = {"type": "select", "multiple": many or None}
        children = [
            element("option", text=each, value=each, selected=each in default.split(",") or None)
            for each in get_args(item)
        ]
    elif annotation is bool:
        values = {"type": "boolean", "checked": default or None}
    elif annotation in TYPES:
        values = {"type": TYPES[annotation], "value": default or None}
        children = _range(declared.bounds)
    else:
        values = {"type": "text", "value": default or None}
        children = [element("expand", macro="verbatim")]
    return element(
        "param", children, name=key, **values, optional=optional, label=label, help=declared.help
    )


def _range(bounds: Mapping[str, float]) -> list[Element]:
    """As a validator: `min` and `max` would draw a slider, which is no use over such ranges."""
    validator = element(
        "validator",
        type="in_range",
        min=bounds.get("minimum", bounds.get("exclusiveMinimum")),
        max=bounds.get("maximum", bounds.get("exclusiveMaximum")),
        exclude_min="exclusiveMinimum" in bounds or None,
        exclude_max="exclusiveMaximum" in bounds or None,
    )
    return [validator] if bounds else []


def _conditional(
    key: str, cases: list[tuple[str, str, list[Element]]], chosen: str, **select: str
) -> Element:
    """`cases` are the value, the words and the fields of each choice."""
    options = [
        element("option", text=words, value=value, selected=value == chosen or None)
        for value, words, _ in cases
    ]
    whens = [element("when", fields, value=value) for value, _, fields in cases]
    choice = element("param", options, name=select.pop("name"), type="select", **select)
    return element("conditional", [choice, *whens], name=key)

"""JSON Schemas, generated from declared settings."""

from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from methloom.core.registry import Registry
from methloom.core.settings import Declaration, Plugin, Settings, is_a

Schema = dict[str, Any]
JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", Path: "string"}


def analysis_schema(analysis: type[Plugin], registry: Registry) -> Schema:
    """The schema of one analysis's YAML file."""
    schema = settings_schema(analysis, registry)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"methloom {analysis.name}",
        "description": analysis.summary(),
        **schema,
        "properties": {"analysis": {"const": analysis.name}, **schema["properties"]},
    }


def settings_schema(settings: type[Settings], registry: Registry) -> Schema:
    declarations = list(settings.declarations())
    return {
        "type": "object",
        "properties": {each.key: _setting_schema(each, registry) for each in declarations},
        "required": [each.key for each in declarations if each.required],
        "additionalProperties": False,
    }


def _setting_schema(declared: Declaration, registry: Registry) -> Schema:
    schema = {"description": declared.help, **_type_schema(declared.type, registry)}
    schema.get("items", schema).update(declared.bounds)
    if declared.nullable:
        schema["type"] = [schema["type"], "null"]
        schema.get("enum", []).append(None)
    if not declared.required:
        default = declared.default
        schema["default"] = list(default) if isinstance(default, tuple) else default
    return schema


def _type_schema(annotation: Any, registry: Registry) -> Schema:
    if get_origin(annotation) is Literal:
        return {"type": "string", "enum": list(get_args(annotation))}
    if get_origin(annotation) is tuple:
        return {"type": "array", "items": _type_schema(get_args(annotation)[0], registry)}
    if is_a(annotation, Plugin):
        return _choice_schema(annotation, registry)
    if is_a(annotation, Settings):
        return settings_schema(annotation, registry)
    return {"type": JSON_TYPES[annotation]}


def _choice_schema(interface: type[Plugin], registry: Registry) -> Schema:
    """A plugin's name alone, or a mapping of its settings with an optional `name`."""
    plugins = registry.all(interface)
    forms: list[Schema] = [{"enum": list(plugins)}]
    for name, plugin in plugins.items():
        schema = settings_schema(plugin, registry)
        schema["properties"] = {"name": {"const": name}, **schema["properties"]}
        forms.append({"description": plugin.summary(), **schema})
    return {"anyOf": forms}

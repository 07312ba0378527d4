"""Finding plugins. Built-in and outside ones both arrive through the `methloom` entry points."""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import Distribution, entry_points

import pluggy

from methloom.core.errors import InputError, PluginError, suggestion
from methloom.core.settings import Plugin, is_a

PROJECT = "methloom"
hookimpl = pluggy.HookimplMarker(PROJECT)
hookspec = pluggy.HookspecMarker(PROJECT)


class Hooks:
    @hookspec
    def methloom_plugins(self) -> Sequence[type[Plugin]]:
        """The plugin classes that a package offers. Each one's base class gives its kind."""
        raise NotImplementedError


class Registry:
    """Plugin classes by kind and name. A faulty package is set aside in `problems`."""

    def __init__(self) -> None:
        self.problems: list[PluginError] = []
        self.distributions: dict[type[Plugin], Distribution] = {}
        """The installed package that each plugin came in."""
        self._offers: dict[tuple[str, str], list[type[Plugin]]] = defaultdict(list)
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(Hooks)

    @classmethod
    def installed(cls) -> Registry:
        registry = cls()
        for entry_point in entry_points(group=PROJECT):
            try:
                registry.register(entry_point.load(), entry_point.dist)
            except Exception as error:  # one broken package must not stop unrelated commands
                registry.problems.append(PluginError(entry_point.value, f"cannot load: {error}"))
        return registry

    def register(self, package: object, distribution: Distribution | None = None) -> None:
        """Add the plugins of a module or object that implements `methloom_plugins`."""
        others = self._manager.get_plugins()
        self._manager.register(package)
        (offered,) = self._manager.subset_hook_caller("methloom_plugins", others)()
        for plugin in offered:
            if not (is_a(plugin, Plugin) and hasattr(plugin, "kind") and hasattr(plugin, "name")):
                raise TypeError(f"{plugin!r} must subclass an interface and have a name")
            if inspect.isabstract(plugin):
                raise TypeError(f"{plugin.name} lacks {', '.join(plugin.__abstractmethods__)}")
            list(plugin.declarations())  # fails here, and not in every schema, if malformed
            self._offers[plugin.kind, plugin.name].append(plugin)
            if distribution:
                self.distributions[plugin] = distribution

    def all[P: Plugin](self, interface: type[P]) -> dict[str, type[P]]:
        """The plugins of one interface, by name."""
        return {
            name: offers[0]
            for (_, name), offers in sorted(self._offers.items())
            if issubclass(offers[0], interface)
        }

    def offers(self) -> list[type[Plugin]]:
        """Every plugin of every kind, those whose names clash included."""
        return [plugin for _, offers in sorted(self._offers.items()) for plugin in offers]

    def get[P: Plugin](self, interface: type[P], name: str) -> type[P]:
        known = self.all(interface)
        if name not in known:
            problems = "".join(f"\nNote: {problem}" for problem in self.problems)
            hint = suggestion(name, known)
            raise InputError(f"there is no {interface.kind} '{name}'. {hint}{problems}")
        offers = self._offers[interface.kind, name]
        if len(offers) > 1:
            modules = " and ".join(plugin.__module__ for plugin in offers)
            raise PluginError(name, f"{modules} both offer this {interface.kind}; remove one")
        return known[name]

"""What every plugin must do."""

from collections.abc import Mapping
from typing import Any, ClassVar

from methloom.core.analysis import Display, Result, configure, execute
from methloom.core.configuration import build
from methloom.core.registry import Registry
from methloom.core.settings import Plugin

MOST_STANDARD_ERRORS = 4


class PluginTests[P: Plugin]:
    """What every plugin must do."""

    interface: type[P]
    name: ClassVar[str]
    settings: ClassVar[Mapping[str, Any]] = {}
    """Values for the plugin's settings, where the defaults are not wanted."""

    def registry(self) -> Registry:
        """Override this to test a plugin that is not installed."""
        return Registry.installed()

    def plugin_class(self) -> type[P]:
        return self.registry().get(self.interface, self.name)

    def plugin(self) -> P:
        return build(self.plugin_class(), self.settings, self.registry())

    def run(self, analysis: str, **settings: Any) -> Result:
        registry = self.registry()
        return execute(configure(analysis, [settings], registry), registry, Display())

    def test_is_registered_with_help(self) -> None:
        plugin = self.plugin_class()
        assert plugin.summary(), "the class needs a docstring: its first line is the plugin's help"
        assert all(each.help for each in plugin.declarations()), "every setting needs help"

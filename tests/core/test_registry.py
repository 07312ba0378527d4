from importlib.metadata import EntryPoint, entry_points

import pytest

from lineage_tools import installed
from methloom import InputError, PluginError, hookimpl
from methloom.core.lineage import Model, SubstitutionKernel
from methloom.core.registry import Registry
from methloom_iwe_sse.substitution import F81


def package_of(*plugins):
    class Package:
        @hookimpl
        def methloom_plugins(self):
            return plugins

    return Package()


def test_every_built_in_plugin_loads_and_has_help():
    assert installed().problems == []
    for plugin in installed().offers():
        assert plugin.summary()
        assert all(each.help for each in plugin.declarations())


def test_a_clash_names_both_and_spares_other_plugins():
    registry = Registry.installed()
    registry.register(package_of(type("Twin", (F81,), {"__module__": __name__})))
    with pytest.raises(PluginError, match=f"'f81': methloom_iwe_sse.substitution and {__name__}"):
        registry.get(SubstitutionKernel, "f81")
    assert registry.get(SubstitutionKernel, "gtr").name == "gtr"


def test_an_incomplete_plugin_is_refused():
    with pytest.raises(TypeError, match="half lacks fill_rates"):
        Registry().register(package_of(type("Half", (SubstitutionKernel,), {"name": "half"})))


def test_a_package_that_fails_to_load_is_set_aside(monkeypatch):
    found = [EntryPoint("broken", "no_such_package", "methloom"), *entry_points(group="methloom")]
    monkeypatch.setattr("methloom.core.registry.entry_points", lambda group: found)
    registry = Registry.installed()
    assert registry.get(Model, "iwe-sse")
    with pytest.raises(InputError, match=r"(?s)no model 'mine'.*'no_such_package': cannot load"):
        registry.get(Model, "mine")

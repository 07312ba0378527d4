import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from lineage_tools import installed
from methloom import InputError
from methloom.core.analysis import Analysis, configure
from methloom.core.configuration import dotted
from methloom.core.schema import analysis_schema
from methloom.core.yaml_file import read_yaml

REQUIRED = "analysis: lineage\nsamples: sheets/samples.csv\nout: results\n"


def configured(tmp_path, text, *layers):
    (tmp_path / "a.yaml").write_text(REQUIRED + text)
    return configure(None, [read_yaml(tmp_path / "a.yaml"), *layers], installed())


def test_the_declared_type_decides(tmp_path):
    text = "model: {fixed: {iwe_rate: 1e-3}}\nexclude_chromosomes: [no, 01]\n"
    text += "resume: no\nsampler: {target_ess: 1e3}"
    analysis = configured(tmp_path, text)
    assert analysis.model.fixed.iwe_rate == 0.001
    assert analysis.exclude_chromosomes == ("no", "01")
    assert analysis.resume is False
    assert repr(analysis.sampler.target_ess) == "1000"


def test_paths_are_relative_to_where_they_were_written(tmp_path):
    analysis = configured(tmp_path, "", {"out": "elsewhere"})
    assert (analysis.samples, analysis.out) == (
        tmp_path / "sheets/samples.csv",
        Path.cwd() / "elsewhere",
    )


def test_later_layers_win_key_by_key(tmp_path):
    analysis = configured(
        tmp_path,
        "preset: paper\nstate_caller: {min_depth: 3}\nsampler: {chains: 2}",
        dotted("sampler.target_ess", "50"),
    )
    assert (analysis.state_caller.name, analysis.state_caller.min_depth) == ("thresholds", 3)
    assert (analysis.sampler.chains, analysis.sampler.target_ess) == (2, 50)


def test_another_plugin_drops_the_settings_of_the_first(tmp_path):
    analysis = configured(
        tmp_path, "state_caller: {name: thresholds, min_depth: 3}", {"state_caller": "read-counts"}
    )
    assert analysis.state_caller.name == "read-counts"


def test_one_part_of_a_prior_leaves_the_other_at_its_default(tmp_path):
    length = configured(tmp_path, "model: {priors: {length: {log_sd: 2}}}").model.priors.length
    assert (length.log_mean, length.log_sd) == (-2, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sead: 1", "line 4: there is no setting 'sead'. Did you mean 'seed'"),
        ("sampler:\n  chains: 0", "line 5: sampler.chains: 0 is less than the minimum of 1"),
        ("sampler: {chains: 2.5}", "line 4: sampler.chains: 2.5 is not of type 'integer'"),
        ("model: {fixed: {gamma_shape: nan}}", "gamma_shape: 'nan' is not of type 'number'"),
        (
            "model: {substitution: f18}",
            "line 4: model.substitution: there is no substitution kernel 'f18'",
        ),
        ("model: {name: sse-only, iwe_kernel: redraw}", "no setting 'model.iwe_kernel'"),
        ("model: {fixed: 3}", "model.fixed: expected some of the keys"),
        ("preset: book", "line 4: preset: 'book' is not one of"),
        ("tree: [a, b]", "tree: .* is not of type 'string'"),
    ],
)
def test_the_message_gives_the_line_and_the_schema_agrees(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        configured(tmp_path, text)
    schema = analysis_schema(installed().get(Analysis, "lineage"), installed())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(REQUIRED + text), schema)


def test_a_resolved_configuration_passes_its_schema(tmp_path):
    analysis = configured(tmp_path, "model: {substitution: {name: gtr, log_sd: 0}}")
    resolved = json.loads(json.dumps(analysis.resolved()))
    resolved["analysis"] = resolved.pop("name")
    jsonschema.validate(resolved, analysis_schema(type(analysis), installed()))
    assert configure(None, [resolved], installed()) == analysis


def test_a_missing_setting_and_the_wrong_analysis_are_named():
    with pytest.raises(InputError, match="'samples' is required"):
        configure("lineage", [{"out": "x"}], installed())
    with pytest.raises(InputError, match="configures 'dmr', not 'lineage'"):
        configure("lineage", [{"analysis": "dmr"}], installed())

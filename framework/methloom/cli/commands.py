"""The commands, and their exit status."""

import atexit
import gc
import inspect
import os
import signal
import sys
from pathlib import Path
from typing import Any

import click

from methloom.cli.options import flags, set_keys
from methloom.cli.streams import ignore_failed_writes
from methloom.core.analysis import Analysis, configure, execute
from methloom.core.configuration import Layer, dotted
from methloom.core.errors import InputError, MethloomError
from methloom.core.front_end import FrontEnd
from methloom.core.registry import Registry
from methloom.core.yaml_file import read_yaml

SYSTEM_FAULT, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 1, 2, 3, 130
WRONG_PATH = (
    FileNotFoundError,
    FileExistsError,
    NotADirectoryError,
    IsADirectoryError,
    PermissionError,
)

SET_OPTION = click.Option(
    ["--set", "assignments"],
    metavar="KEY=VALUE",
    multiple=True,
    help="Any setting by its dotted key; may be repeated.",
)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # else idle threads spin as numpy loads
    # Importing makes many objects and little garbage, and the exit needs no collection at all.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A scheduler's SIGTERM, or a closed terminal, unwinds like Ctrl-C, and so saves a checkpoint.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    ignore_failed_writes()
    try:
        commands = command_line(Registry.installed())
        sys.exit(commands.main(prog_name="methloom", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort, KeyboardInterrupt:
        _fail("interrupted", INTERRUPTED)
    except MethloomError as error:
        _fail(str(error), BAD_INPUT)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        _fail(cause, BAD_INPUT if isinstance(error, WRONG_PATH) else SYSTEM_FAULT)


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)


def command_line(registry: Registry) -> click.Group:
    root = click.Group(
        help="DNA methylation dynamics along cell lineages and between groups of samples.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    click.version_option(package_name="methloom")(root)
    for name, analysis in registry.all(Analysis).items():
        group_name, _, verb = name.rpartition(" ")
        group = root
        if group_name:
            group = root.commands.setdefault(
                group_name, click.Group(group_name, hidden=analysis.hidden)
            )  # type: ignore[assignment]
            group.help = f"{group_name.capitalize()}: {', '.join([*group.commands, verb])}."
        group.add_command(AnalysisCommand(verb, analysis, registry))
    root.add_command(_run_command(registry))
    root.add_command(_plugins_command(registry))
    return root


class AnalysisCommand(click.Command):
    def __init__(self, verb: str, analysis: type[Analysis], registry: Registry) -> None:
        config = click.Option(["--config"], metavar="FILE", help="YAML file; flags override it.")
        super().__init__(
            verb,
            help=inspect.getdoc(analysis),
            hidden=analysis.hidden,
            params=[*flags(analysis, registry), config, SET_OPTION],
            callback=lambda **values: _run(analysis.name, registry, **values),
        )
        self.analysis, self.registry = analysis, registry

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if rows := set_keys(self.analysis, self.registry):
            with formatter.section("Keys for --set"):
                formatter.write_dl(rows)


def _run_command(registry: Registry) -> click.Command:
    return click.Command(
        "run",
        help="Run the analysis that a YAML file describes.",
        params=[
            click.Argument(["config"], metavar="ANALYSIS.yaml"),
            *flags(Analysis, registry, overriding=True),
            SET_OPTION,
        ],
        callback=lambda **values: _run(None, registry, **values),
    )


def _run(
    name: str | None,
    registry: Registry,
    /,
    config: str | None,
    assignments: list[str],
    **flags: Any,
) -> int:
    from methloom.cli.display import Terminal

    layers: list[Layer] = [read_yaml(Path(config))] if config else []
    layers.append({key: value for key, value in flags.items() if value is not None})
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set needs KEY=VALUE, not '{assignment}'")
        layers.append(dotted(key.strip(), value.strip() or None))
    front_end = FrontEnd.of(layers[0])
    with front_end.wording_errors():
        result = execute(configure(name, layers, registry), registry, Terminal(), front_end)
    click.echo(front_end.worded(result.summary))
    return 0 if result.converged else NOT_CONVERGED


def _plugins_command(registry: Registry) -> click.Command:
    @click.command()
    def plugins() -> None:
        """List the installed plugins."""
        offers = registry.offers()
        width = max((len(plugin.name) for plugin in offers), default=0)
        for kind in dict.fromkeys(plugin.kind for plugin in offers):
            click.echo(kind)
            for plugin in offers:
                if plugin.kind == kind:
                    click.echo(f"  {plugin.name:{width}}  {plugin.summary()}")
        for problem in registry.problems:
            click.echo(f"Warning: {problem}", err=True)

    return plugins

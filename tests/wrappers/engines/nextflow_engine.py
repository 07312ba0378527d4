"""Starting Nextflow from the libraries in $ENGINES/nextflow, offline."""

import csv
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
ENGINES = Path(os.environ["ENGINES"]).absolute()
OPENED = [
    *(f"java.{name}" for name in ("lang", "io", "nio", "net", "util", "nio.file.spi")),
    *(f"java.util.{name}" for name in ("regex", "concurrent.locks", "concurrent.atomic")),
    *(f"sun.net.www.protocol.{name}" for name in ("http", "https", "ftp", "file")),
    *("sun.nio.ch", "sun.nio.fs", "jdk.internal.misc", "jdk.internal.vm"),
]
JAVA = [
    "java",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED),
    *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"),
    *("-cp", f"{ENGINES}/nextflow/*", "nextflow.cli.Launcher"),
]
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "LC_ALL": "C.UTF-8",
    "NXF_ANSI_LOG": "false",
    "NXF_DISABLE_CHECK_LATEST": "true",
    "NXF_OFFLINE": "true",
    "NXF_PLUGINS_DEFAULT": "false",
    "NXF_SYNTAX_PARSER": "v2",
    "TOWER_ACCESS_TOKEN": "",
}


def nextflow(folder, *arguments, status=0, **environment):
    run = subprocess.run(
        [*JAVA, *map(str, arguments)],
        cwd=folder,
        env=os.environ | ENVIRONMENT | {"NXF_HOME": str(folder / "home")} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert run.returncode == status, run.stdout
    return run.stdout


def run_pipeline(name, folder, *arguments, root=REPOSITORY / "nextflow", **options):
    """Returns the log. `tasks` then tells what ran."""
    (folder / "trace.tsv").unlink(missing_ok=True)
    script = root / "pipelines" / name / "main.nf"
    return nextflow(folder, "run", script, "-with-trace", "trace.tsv", *arguments, **options)


def tasks(folder):
    """Each task's line of the trace, by its name without the workflows around it."""
    with (folder / "trace.tsv").open() as trace:
        return {row["name"].split(":")[-1]: row for row in csv.DictReader(trace, delimiter="\t")}

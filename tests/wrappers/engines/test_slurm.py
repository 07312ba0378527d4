"""The lineage pipeline through a one-node Slurm. It needs root, slurm-wlm and munge."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from wrappers.engines.nextflow_engine import run_pipeline, tasks
from wrappers.engines.processes import running, wait_until

CONFIGURATION = """\
ClusterName=methloom
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(monkeypatch):
    """Yields Slurm's record of finished jobs."""
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "Slurm listens on every interface, so use `make test-slurm`"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        (folder / "munge.key-file").write_bytes(os.urandom(128))
        (folder / "munge.key-file").chmod(0o600)
        folder.chmod(0o711)
        files = ("socket", "key-file", "pid-file", "seed-file")
        options = [f"--{each}={folder}/munge.{each}" for each in files]
        stack.enter_context(running(folder, "munged", "--foreground", *options))
        wait_until((folder / "munge.socket").exists)
        stack.enter_context(running(folder, "slurmctld", "-D"))
        stack.enter_context(running(folder, "slurmd", "-D"))
        wait_until(lambda: subprocess.getoutput("sinfo -h -o %t") == "idle")
        yield folder / "jobs.txt"


def test_lineage(slurm, tmp_path):
    run_pipeline("lineage", tmp_path, "-profile", "slurm,test")
    assert (tmp_path / "results/lineage/report.html").exists()
    assert len(tasks(tmp_path)) == 9
    wait_until(lambda: slurm.read_text().count("JobState=COMPLETED") == 9)

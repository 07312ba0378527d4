"""A throwaway Galaxy on loopback, which fetches nothing and runs jobs on this machine."""

import os
import secrets
from contextlib import contextmanager, suppress

import requests
import yaml
from bioblend.galaxy import GalaxyInstance

from wrappers.engines.processes import running, wait_until

ADDRESS = "127.0.0.1:8089"
URL = f"http://{ADDRESS}"
USER = "tester@example.org"
START_SECONDS = 600
SWITCHED_OFF = [
    "conda_auto_init",
    "conda_auto_install",
    "involucro_auto_init",
    "enable_mulled_containers",
    "enable_tool_shed_check",
    "biotools_use_api",
    "enable_tool_recommendations",
    "tool_training_recommendations",
    "enable_help_forum_tool_panel_integration",
]


def tool_files(tools):
    return [path for path in sorted(tools.glob("*.xml")) if path.read_text().startswith("<tool ")]


def write_configuration(folder, tools, job_environment, bootstrap_key):
    def file(name, text):
        (folder / name).write_text(text)
        return str(folder / name)

    ours = "".join(f'<tool file="{path}"/>' for path in tool_files(tools))
    local = {
        "runner": "local",
        "env": [{"name": k, "value": v} for k, v in job_environment.items()],
    }
    galaxy = {
        "data_dir": str(folder / "data"),
        "managed_config_dir": str(folder / "data" / "config"),
        "tool_config_file": file(
            "tools.xml",
            '<toolbox><tool file="data_source/upload.xml"/>'
            f'<section id="methloom" name="methloom">{ours}</section></toolbox>',
        ),
        "tool_sheds_config_file": file("tool_sheds.xml", "<tool_sheds/>"),
        "tool_data_table_config_path": str(tools / "tool_data_table_conf.xml.test"),
        "sanitize_allowlist_file": file(
            "allowlist.txt", "methloom_tree\nmethloom_lineage\nmethloom_compare\nmethloom_dmr\n"
        ),
        "bootstrap_admin_api_key": bootstrap_key,
        "admin_users": USER,
        "dependency_resolvers": [],
        # One worker does all uploads and metadata, which would otherwise each import Galaxy anew.
        "enable_celery_tasks": True,
        "metadata_strategy": "directory_celery",
        **dict.fromkeys(SWITCHED_OFF, False),
        "job_config": {
            "runners": {
                "local": {"load": "galaxy.jobs.runners.local:LocalJobRunner", "workers": 2}
            },
            "execution": {"default": "local", "environments": {"local": local}},
        },
    }
    return file("galaxy.yml", yaml.safe_dump({"galaxy": galaxy}))


@contextmanager
def galaxy_server(venv, folder, tools, job_environment):
    """Yield a client for the one user, whom a browser also is."""
    bootstrap_key = secrets.token_hex(16)
    configuration = write_configuration(folder, tools, job_environment, bootstrap_key)
    environment = os.environ | {
        "VIRTUAL_ENV": str(venv),
        "PATH": f"{venv / 'bin'}:{os.environ['PATH']}",
        "GALAXY_CONFIG_FILE": configuration,
    }

    def start(*command):
        return running(folder, *command, env=environment)

    with start("galaxy-web", "-c", configuration, "-b", ADDRESS, "-s", USER) as server:
        wait_until(lambda: server.poll() is not None or answers(), START_SECONDS)
        assert server.poll() is None, f"Galaxy did not start. See its log in {folder}"
        queues = "--queues=celery,galaxy.internal,galaxy.external"
        with start("celery", "--app=galaxy.celery", "worker", "--pool=threads", "-c2", queues):
            admin = GalaxyInstance(URL, bootstrap_key)
            user = admin.users.create_local_user("tester", USER, secrets.token_hex(16))
            yield GalaxyInstance(URL, admin.users.create_user_apikey(user["id"]))


def answers():
    with suppress(requests.RequestException):
        return requests.get(f"{URL}/api/version", timeout=10).ok
    return False

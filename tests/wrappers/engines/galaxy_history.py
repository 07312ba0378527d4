"""A history on the test server, filled as a user would: Galaxy detects each upload's type."""

from wrappers.engines.processes import wait_until

UNFINISHED = {"new", "upload", "waiting", "queued", "running"}


class History:
    """`items` has what was uploaded, by name, in the form that a tool's inputs take."""

    def __init__(self, galaxy, name, datasets, collections):
        """Both map names to texts; `collections` does so for each of its lists."""
        self.galaxy = galaxy
        self.id = galaxy.histories.create_history(name)["id"]
        targets = [
            {"destination": {"type": "hdca"}, "collection_type": "list", "name": name}
            | {"elements": _pasted(elements)}
            for name, elements in collections.items()
        ]
        if datasets:
            targets.append({"destination": {"type": "hdas"}, "elements": _pasted(datasets)})
        payload = {"history_id": self.id, "targets": targets}
        galaxy.make_post_request(f"{galaxy.url}/tools/fetch", payload)
        self.wait()
        sources = {"dataset": "hda", "dataset_collection": "hdca"}
        self.items = {
            each["name"]: {"src": sources[each["history_content_type"]], "id": each["id"]}
            for each in self.contents()
        }

    def contents(self):
        return self.galaxy.histories.show_history(self.id, contents=True)

    def jobs(self, tool=None):
        return self.galaxy.jobs.get_jobs(history_id=self.id, tool_id=tool and f"methloom_{tool}")

    def wait(self):
        wait_until(lambda: not UNFINISHED & {job["state"] for job in self.jobs()}, 900, every=2)

    def run(self, tool, **inputs):
        """Returns the finished job. In a key, `__` stands for Galaxy's `|`."""
        inputs = {key.replace("__", "|"): value for key, value in inputs.items()}
        (job,) = self.galaxy.tools.run_tool(self.id, f"methloom_{tool}", inputs)["jobs"]
        return self.finished(job)

    def finished(self, job):
        self.wait()
        return self.galaxy.jobs.show_job(job["id"], full_details=True)

    def output(self, job, name):
        return self.galaxy.datasets.show_dataset(job["outputs"][name]["id"])

    def text(self, job, name):
        url = f"{self.galaxy.url}/datasets/{job['outputs'][name]['id']}/display"
        return self.galaxy.make_get_request(url, params={"raw": True}).content.decode()

    def elements(self, collection):
        shown = self.galaxy.dataset_collections.show_dataset_collection(collection["id"])
        return {each["element_identifier"]: each["object"] for each in shown["elements"]}


def _pasted(texts):
    return [
        {"src": "pasted", "paste_content": text, "name": name, "ext": "auto"}
        for name, text in texts.items()
    ]

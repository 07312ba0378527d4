"""One checkpoint file for the several fits of a comparison."""

from dataclasses import dataclass
from typing import Any

from methloom.storage.checkpoints import CheckpointFile


class Stages:
    def __init__(self, file: CheckpointFile) -> None:
        self.file = file
        self.progress: dict[str, list[Any]] = file.saved[0] if file.saved else {}

    def __getitem__(self, name: str) -> Stage:
        return Stage(self, name, self.file.interval_seconds, self.progress.get(name))


@dataclass(frozen=True)
class Stage:
    """The checkpoint of one fit."""

    stages: Stages
    name: str
    interval_seconds: float
    saved: list[Any] | None

    def save(self, chains: list[Any]) -> None:
        self.stages.progress[self.name] = chains
        self.stages.file.save([self.stages.progress])

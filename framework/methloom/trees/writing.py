"""Writing trees."""

import re
from collections.abc import Mapping, Sequence

from methloom.core.data import Tree

PLAIN_LABEL = re.compile(r"[A-Za-z0-9_.]*")


def newick(tree: Tree, lengths: Sequence[float], comments: Sequence[str] | None = None) -> str:
    """`lengths` and `comments` are by node; the root's are not used."""
    texts: dict[int, str] = {}
    for node, children in reversed(list(enumerate(tree.children()))):
        below = f"({','.join(texts.pop(child) for child in children)})" if children else ""
        branch = f"{comments[node] if comments else ''}:{lengths[node]:.6g}" if node else ";"
        texts[node] = below + _label(tree.names[node]) + branch
    return texts[0]


def nexus(
    tree: Tree,
    lengths: Sequence[float],
    annotations: Sequence[Mapping[str, float | tuple[float, float]]],
) -> str:
    """With each node's annotations in the form that FigTree reads."""
    comments = [
        "[&" + ",".join(f"{key}={_value(value)}" for key, value in each.items()) + "]"
        if each
        else ""
        for each in annotations
    ]
    return f"#NEXUS\nbegin trees;\n\ttree lineage = [&R] {newick(tree, lengths, comments)}\nend;"


def _label(name: str) -> str:
    return name if PLAIN_LABEL.fullmatch(name) else "'" + name.replace("'", "''") + "'"


def _value(value: float | tuple[float, float]) -> str:
    return f"{{{value[0]:.6g},{value[1]:.6g}}}" if isinstance(value, tuple) else f"{value:.6g}"

"""Lineage trees: from Newick or NEXUS, or from a sheet's `parent` column."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.core.errors import InputError
from methloom.text.sheet import Row, Sheet, has_control_character, name_key
from methloom.trees.parsing import MAX_NODES, parse_tree
from methloom.trees.rerooting import rerooted

MAX_DEPTH = 2_000
# One or more of 0.93, 100, 95% and NA, between slashes; or ASTRAL's list in brackets.
SUPPORT = re.compile(r"((?:-?[\d.]+(?:e[+-]?\d+)?%?|na|nan|n/a|[-*?])?+(?:/|$))++|\[.*\]", re.I)


def read_tree(
    path: Path, sampled: Collection[str], job: Job, outgroup: Sequence[str] | None = None
) -> Tree:
    """A number on an inner node is a support value, unless it names a `sampled` node and no tip.

    With an `outgroup`, even an empty one, the root matters, and an unrooted tree is refused.
    """
    job.inputs.append(path)
    labels, parents, lengths, is_rooted = parse_tree(path)
    _check_size(parents, path)
    spelling, inner = {name_key(name): name for name in sampled}, set(parents)
    tips = {name_key(label) for node, label in enumerate(labels) if node not in inner}
    for node, label in enumerate(labels):
        if node not in inner and not label:
            raise InputError("a tip has no name. Is there a comma too many?", path)
        if has_control_character(label):
            raise InputError(f"the name {label!r} holds a tab or control character", path)
    keys = list(map(name_key, labels))
    supports = [
        node
        for node in inner - {-1}
        if labels[node] and SUPPORT.fullmatch(labels[node])
        if keys[node] in tips or keys[node] not in spelling
    ]
    if len(supports) != 1 or re.search(r"\d", labels[supports[0]]):  # a lone NA is a name
        for node in supports:
            keys[node] = labels[node] = ""
    labels = list(map(spelling.get, keys, labels, strict=True))
    for label, count in Counter(filter(None, labels)).items():
        if count > 1:
            raise InputError(f"{count} nodes are called '{label}'. Names must differ.", path)
    tree = Tree(tuple(labels), tuple(parents), tuple(lengths))
    if outgroup:
        tree = rerooted(tree, outgroup)
    elif outgroup is not None:
        _check_rooted(tree, is_rooted, path, job)
    return replace(tree, names=all_named(tree.names, tree.parents))


def _check_rooted(tree: Tree, is_rooted: bool | None, path: Path, job: Job) -> None:
    if is_rooted is False and tree.names[0]:
        job.note(f"{path.name} is marked as unrooted; it was rooted at {tree.names[0]}.")
    elif not tree.names[0] and not is_rooted and (is_rooted is False or tree.parents.count(0) == 3):
        sign = "has three branches at its top, as IQ-TREE and RAxML write an unrooted tree"
        raise InputError(
            f"{'is marked as unrooted' if is_rooted is False else sign}. The root decides what is "
            "a gain and what a loss. Give --outgroup, or begin the tree with [&R] if its top is "
            "the root.",
            path,
        )


def all_named(labels: Sequence[str], parents: Sequence[int]) -> tuple[str, ...]:
    """An unnamed node is called after tips of two of its children, so their order is irrelevant."""
    first_tips: list[list[str]] = [[] for _ in labels]
    for node in reversed(range(1, len(labels))):
        first_tips[parents[node]].append(min(first_tips[node], default=labels[node]))
    names, taken = list(labels), set(labels)
    for node in (node for node, label in enumerate(labels) if not label):
        stem = "_".join(["anc", *sorted(first_tips[node])[:2]]) if node else "root"
        name, copy = stem, 1
        while name in taken:
            copy += 1
            name = f"{stem}_{copy}"
        names[node] = name
        taken.add(name)
    return tuple(names)


def node_of(row: Row) -> str:
    return row["node"] or row["sample"]


def stated_parents(sheet: Sheet) -> dict[str, tuple[str, Row]]:
    """By node: its parent's name, and the row that says so. A sample may stand for its node."""
    nodes = {name_key(row["sample"]): node_of(row) for row in sheet.rows}
    nodes |= {name_key(node_of(row)): node_of(row) for row in sheet.rows}
    parents: dict[str, tuple[str, Row]] = {}
    for row in sheet.rows:
        stated = name_key(row["parent"])
        if stated in nodes or stated.upper() not in ("", "NA", "N/A", "-", "NONE"):
            parent = nodes.setdefault(stated, row["parent"])
            earlier, other = parents.setdefault(nodes[name_key(node_of(row))], (parent, row))
            if earlier != parent:
                raise row.error(f"line {other.line} gives '{node_of(row)}' the parent '{earlier}'")
    return parents


def tree_from_parents(sheet: Sheet) -> Tree:
    """Children are ordered by name, so the order of rows does not matter."""
    parents = stated_parents(sheet)
    children: dict[str, list[str]] = {}
    for node, (parent, _) in sorted(parents.items(), reverse=True):
        children.setdefault(parent, []).append(node)
    with_parent = set(map(name_key, parents))
    nodes = {name_key(node): node for node in [*map(node_of, sheet.rows), *children]}
    roots = sorted(node for key, node in nodes.items() if key not in with_parent)
    if len(roots) > 1:
        cause = f"only the root may lack a parent, but these all do: {', '.join(roots):.200}"
        raise InputError(cause, sheet.path)
    index: dict[str, int] = {}
    while roots:
        node = roots.pop()
        index[node] = len(index)
        roots += children.get(node, [])
    _refuse_cycle(parents, index)
    above = tuple(index[parents[node][0]] if node in parents else -1 for node in index)
    _check_size(above, sheet.path)
    return Tree(tuple(index), above)


def _refuse_cycle(parents: Mapping[str, tuple[str, Row]], reached: Collection[str]) -> None:
    node = next((node for node in parents if node not in reached), None)
    if node is not None:
        for _ in parents:  # this many steps up end on the cycle itself
            node = parents[node][0]
        raise parents[node][1].error(f"'{node}' is its own ancestor")


def _check_size(parents: Sequence[int], path: Path) -> None:
    if not 2 <= len(parents) <= MAX_NODES:
        cause = f"a tree needs from 2 to {MAX_NODES:,} nodes; this has {len(parents):,}"
        raise InputError(cause, path)
    depths = [0]
    for parent in parents[1:]:
        depths.append(depths[parent] + 1)
    if max(depths) > MAX_DEPTH:
        raise InputError(f"a tree may be at most {MAX_DEPTH:,} branches deep", path)

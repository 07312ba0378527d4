"""Lineage trees: from Newick or NEXUS, or from a sheet's `parent` column."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.core.errors import InputError
from methloom.inputs.sheet import Row, Sheet, name_key
from methloom.inputs.text import lines

MAX_CHARACTERS = 20_000_000
MAX_NODES = 20_000
MAX_DEPTH = 2_000
SUPPORT = re.compile(r"[\d.]+(e-\d+)?(/[\d.]+)*")
TRANSLATE = re.compile(r"\btranslate\s([^;]*)", re.IGNORECASE)
QUOTED_OR_COMMENT = re.compile(r"'[^']*'|\[[^\[\]]*\]")


def read_tree(path: Path, sampled: Collection[str], job: Job) -> Tree:
    """A number on an inner node is a support value, unless it is among the `sampled` names."""
    job.inputs.append(path)
    text = _text(path)
    parsed = _parse(text, path)
    untranslated = _translation(text, {tip.taxon.label for tip in parsed.leaf_nodes() if tip.taxon})
    if parsed.is_rooted is False:
        job.note(f"{path.name} is marked as unrooted; it was rooted where it is written.")
    spelling = {name_key(name): name for name in sampled}
    index: dict[Any, int] = {None: -1}
    labels, parents = [], []
    for node in parsed.preorder_node_iter():
        label = (node.taxon.label if node.taxon else node.label or "").strip()
        label = label if node.is_leaf() else untranslated.get(label, label)
        if node.is_leaf() and not label:
            raise InputError("a tip has no name. Is there a comma too many?", path)
        if not label.isprintable():
            raise InputError(f"the name {label!r} holds a tab or control character", path)
        support = not node.is_leaf() and SUPPORT.fullmatch(label)
        labels.append(spelling.get(name_key(label), "" if support else label))
        parents.append(index[node.parent_node])
        index[node] = len(parents) - 1
    for label, count in Counter(filter(None, labels)).items():
        if count > 1:
            raise InputError(f"{count} nodes are called '{label}'. Names must differ.", path)
    lengths = tuple(node.edge.length for node in parsed.preorder_node_iter())
    return _checked(Tree(_all_named(labels, parents), tuple(parents), lengths), path)


def _text(path: Path) -> str:
    """The file with its line numbers intact, for the parser's messages."""
    pieces, size, previous = [], 0, 1
    for number, line in lines(path, MAX_CHARACTERS):
        pieces.append("\n" * (number - previous) + line)
        size, previous = size + len(pieces[-1]), number
        if size > MAX_CHARACTERS:
            raise InputError(f"a tree file may have at most {MAX_CHARACTERS:,} characters", path)
    return "".join(pieces)


def _parse(text: str, path: Path) -> Any:
    import dendropy

    bare = QUOTED_OR_COMMENT.sub("", text)
    # Every node but the root follows a '(' or a ','; a NEXUS translate block adds a ',' for each.
    if bare.count("(") + bare.count(",") > 2 * MAX_NODES:
        raise InputError(f"expected one tree of at most {MAX_NODES:,} nodes", path)
    nexus = text.lstrip().upper().startswith("#NEXUS")
    if "(" not in bare:
        raise InputError("holds no tree. Expected Newick, such as ((A,B)C,D)E; or NEXUS.", path)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + MAX_DEPTH)  # the parser recurses once for each level
    try:
        trees = dendropy.TreeList.get(
            data=text if nexus or bare.rstrip().endswith(";") else text + ";",
            schema="nexus" if nexus else "newick",
            taxon_namespace=dendropy.TaxonNamespace(is_case_sensitive=True),
            case_sensitive_taxon_labels=True,
            preserve_underscores=True,
            suppress_leaf_node_taxa=not nexus,
            suppress_internal_node_taxa=True,
            extract_comment_metadata=False,
        )
    except RecursionError as error:
        raise InputError(f"a tree may be at most {MAX_DEPTH:,} branches deep", path) from error
    except Exception as error:  # on bad text the parser raises errors of many types
        cause = getattr(error, "message", None) or "it ends too early"
        raise InputError(
            f"not a valid tree: {cause:.200}. Names with spaces or any of ()[]:;, need 'quotes'.",
            path,
            getattr(error, "line_num", None),
        ) from error
    finally:
        sys.setrecursionlimit(limit)
    if len(trees) != 1:
        raise InputError(f"holds {len(trees)} trees. Keep the one to use.", path)
    return trees[0]


def _translation(text: str, tips: Collection[str]) -> dict[str, str]:
    """What a NEXUS translate block says of inner nodes; the parser applies it only to tips."""
    block = TRANSLATE.search(text) if tips else None
    pairs = re.findall(r"\b(\w+)\s+(?:'((?:[^']|'')*)'|([^\s,]+))", block[1] if block else "")
    names = {token: plain or quoted.replace("''", "'") for token, quoted, plain in pairs}
    return {token: name for token, name in names.items() if name not in tips}


def _all_named(labels: Sequence[str], parents: Sequence[int]) -> tuple[str, ...]:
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
    above = (index[parents[node][0]] if node in parents else -1 for node in index)
    return _checked(Tree(tuple(index), tuple(above)), sheet.path)


def _refuse_cycle(parents: Mapping[str, tuple[str, Row]], reached: Collection[str]) -> None:
    node = next((node for node in parents if node not in reached), None)
    if node is not None:
        for _ in parents:  # this many steps up end on the cycle itself
            node = parents[node][0]
        raise parents[node][1].error(f"'{node}' is its own ancestor")


def _checked(tree: Tree, path: Path) -> Tree:
    if not 2 <= len(tree.names) <= MAX_NODES:
        cause = f"a tree needs from 2 to {MAX_NODES:,} nodes; this has {len(tree.names):,}"
        raise InputError(cause, path)
    depths = [0]
    for parent in tree.parents[1:]:
        depths.append(depths[parent] + 1)
    if max(depths) > MAX_DEPTH:
        raise InputError(f"a tree may be at most {MAX_DEPTH:,} branches deep", path)
    return tree

"""Moving the root of a given tree to its outgroup."""

from collections.abc import Sequence

from methloom.core.data import Tree
from methloom.core.errors import InputError, suggestion
from methloom.text.sheet import name_key


def rerooted(tree: Tree, outgroup: Sequence[str]) -> Tree:
    """A node's name may be empty here. An inner node that is the whole outgroup becomes the root.

    Otherwise the root goes on the branch that parts the outgroup's tips from all others.
    """
    outside, neighbours = _nodes_named(tree, outgroup), list(map(list, tree.neighbours))
    names = list(tree.names)
    if len(outside) == 1 and (root := min(outside)) in tree.parents:
        return _from_root(root, names, neighbours)
    below = _parting_branch(tree, outside)
    above = tree.parents[below]
    if above == 0 and len(neighbours[0]) == 2:
        return tree
    for one, other in (above, below), (below, above):
        neighbours[one][neighbours[one].index(other)] = len(names)
    return _from_root(len(names), [*names, ""], [*neighbours, [below, above]])


def _nodes_named(tree: Tree, names: Sequence[str]) -> set[int]:
    nodes = {name_key(name): node for node, name in enumerate(tree.names) if name}
    for name in names:
        if name_key(name) not in nodes:
            raise InputError(f"the outgroup '{name}' is not in the tree. {suggestion(name, nodes)}")
    return {nodes[name_key(name)] for name in names}


def _parting_branch(tree: Tree, outside: set[int]) -> int:
    inner = set(tree.parents)
    # Of each subtree: its tips, and its tips of the outgroup.
    tips = [int(node not in inner) for node in range(len(tree.names))]
    theirs = [count * (node in outside) for node, count in enumerate(tips)]
    for node in range(len(tips) - 1, 0, -1):
        tips[tree.parents[node]] += tips[node]
        theirs[tree.parents[node]] += theirs[node]
    for node in range(1, len(tips)):
        is_theirs = theirs[node] == tips[node] == theirs[0]
        is_the_rest = not theirs[node] and tips[node] == tips[0] - theirs[0]
        if 0 < theirs[0] < tips[0] and (is_theirs or is_the_rest):
            return node
    raise InputError("no branch of the tree parts the outgroup's tips from the other tips")


def _from_root(root: int, names: Sequence[str], neighbours: Sequence[Sequence[int]]) -> Tree:
    """An unnamed former root is left out where it no longer forks."""
    ordered: list[str] = []
    parents: list[int] = []
    waiting = [(root, -1, -1)]
    while waiting:
        node, came_from, parent = waiting.pop()
        children = [each for each in neighbours[node] if each != came_from]
        if node or names[node] or len(children) > 1:
            ordered.append(names[node])
            parents.append(parent)
            parent = len(ordered) - 1
        waiting += [(child, node, parent) for child in reversed(children)]
    return Tree(tuple(ordered), tuple(parents))

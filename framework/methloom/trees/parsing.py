"""Parsing Newick and NEXUS, in one pass and without recursion. Underscores stay underscores."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from methloom.core.errors import InputError
from methloom.text.cells import is_number
from methloom.text.opening import lines

MAX_CHARACTERS = 20_000_000
MAX_NODES = 20_000
MAX_NAME = 1000
MAX_TOKENS = 20 * MAX_NODES
TOKEN = re.compile(
    r"""\s*+(?: (?P<mark>[(),:;]) | '(?P<quoted>(?:[^']|'')*+)' | "(?P<double>[^"]*+)"
    | (?P<word>[^\s()\[\],:;'"][^\s()\[\],:;]*+) | (?P<other>.) )""",
    re.VERBOSE,
)
ROOTING = re.compile(r"\[&([RU])\]", re.IGNORECASE)
BRACKET = re.compile(r"[\[\]]")


class Token(NamedTuple):
    mark: str
    """The punctuation that this is, or "" for text."""
    text: str
    line: int


class Parsed(NamedTuple):
    """Nodes in preorder, as in `Tree`, but a label may be empty or repeated."""

    labels: list[str]
    parents: list[int]
    lengths: list[float | None]
    is_rooted: bool | None
    """As a mark [&R] or [&U] says."""


def parse_tree(path: Path) -> Parsed:
    text = _text(path)
    statements: list[list[Token]] = [[]]
    for count, token in enumerate(_tokens(text, path)):
        if count > MAX_TOKENS:
            raise InputError(f"expected one tree of at most {MAX_NODES:,} nodes", path)
        if token.mark == ";":
            statements.append([])
        else:
            statements[-1].append(token)
    trees = [each for each in statements if any(token.mark == "(" for token in each)]
    names: dict[str, str] = {}
    if text.lstrip().upper().startswith("#NEXUS"):
        trees = [each for each in trees if each[0].text.lower() in ("tree", "utree")]
        trees = [each[[token.mark for token in each].index("(") :] for each in trees]
        names = _translation(statements)
    if not trees:
        raise InputError("holds no tree. Expected Newick, such as ((A,B)C,D)E; or NEXUS.", path)
    if len(trees) > 1:
        raise InputError(f"holds {len(trees)} trees. Keep the one to use.", path)
    labels, parents, lengths = _nodes(trees[0], path)
    inner = set(parents)
    # A tip's number on an inner node is a support value, such as 1.
    tips = {label for node, label in enumerate(labels) if node not in inner}
    for node, label in enumerate(labels):
        if node not in inner or label not in tips:
            labels[node] = names.get(label, label)
    mark = ROOTING.search(text)
    return Parsed(labels, parents, lengths, mark[1] in "Rr" if mark else None)


def _text(path: Path) -> str:
    """The file with its line numbers intact."""
    pieces, size, previous = [], 0, 1
    for number, line in lines(path, MAX_CHARACTERS):
        pieces.append("\n" * (number - previous) + line)
        size, previous = size + len(pieces[-1]), number
        if size > MAX_CHARACTERS:
            raise InputError(f"a tree file may have at most {MAX_CHARACTERS:,} characters", path)
    return "".join(pieces).rstrip()


def _tokens(text: str, path: Path) -> Iterator[Token]:
    at, line = 0, 1
    while match := TOKEN.match(text, at):
        kind, end = match.lastgroup or "", match.end()
        line += text.count("\n", at, end)
        if match["other"] == "[":
            end = _comment_end(text, match.start(kind))
            if not end:
                raise InputError("not a valid tree: a '[' is never closed", path, line)
            line += text.count("\n", match.end(), end)
        elif kind == "other":
            raise InputError(f"not a valid tree: a {match[kind]} has no partner", path, line)
        else:
            word = match[kind].replace("''", "'") if kind == "quoted" else match[kind]
            yield Token(match["mark"] or "", word, line)
        at = end


def _comment_end(text: str, start: int) -> int:
    """Comments nest. 0 if this one never ends."""
    depth = 0
    for bracket in BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if not depth:
            return bracket.end()
    return 0


def _translation(statements: list[list[Token]]) -> dict[str, str]:
    """A NEXUS tree may call a taxon by its `translate` key, or else by its number."""
    words = {
        each[0].text.lower(): [token.text for token in each[1:] if not token.mark]
        for each in filter(None, statements)
    }
    taxa, pairs = words.get("taxlabels", []), words.get("translate", [])
    numbered = {str(number): taxon for number, taxon in enumerate(taxa, start=1)}
    named = dict(zip(taxa, taxa, strict=True))
    return dict(zip(pairs[::2], pairs[1::2], strict=False)) or numbered | named


def _nodes(tokens: list[Token], path: Path) -> tuple[list[str], list[int], list[float | None]]:
    labels, parents = [""], [-1]
    lengths: dict[int, float | None] = {}
    node, previous = 0, Token(",", "", 0)
    for token in tokens:
        fault = ""
        if previous.mark == ":":
            lengths[node] = float(token.text) if is_number(token.text) else None
            if lengths[node] is None and token.text not in ("NA", "NaN"):  # as R writes none
                fault = f"'{token.text:.40}' is no branch length; a name with ':' needs 'quotes'"
        elif token.mark == "(" and previous.mark not in ("(", ","):
            fault = "a comma is missing before a '('; a name with brackets needs 'quotes'"
        elif token.mark in (",", ")") and not node:
            fault = f"a '{token.mark}' is outside the outermost brackets"
        elif token.mark in ("(", ","):
            parents.append(node if token.mark == "(" else parents[node])
            labels.append("")
            node = len(labels) - 1
        elif token.mark == ")":
            node = parents[node]
        elif node in lengths or (labels[node] and not token.mark and token.line != previous.line):
            fault = f"a comma is missing before '{token.text:.40}'"
        elif not token.mark:  # people leave the quotes off a name such as B cell
            labels[node] = f"{labels[node]} {token.text}".strip()
        if fault or len(labels[node]) > MAX_NAME:
            fault = fault or f"a name may have at most {MAX_NAME:,} characters"
            raise InputError(f"not a valid tree: {fault}", path, token.line)
        previous = token
    if node or previous.mark == ":":
        raise InputError(
            "not a valid tree: it ends too early. Is a ')' missing?", path, previous.line
        )
    return labels, parents, list(map(lengths.get, range(len(labels))))

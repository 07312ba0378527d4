"""Gene models, from GTF, GFF3, BED 4 to 12, or a UCSC genePred dump such as refGene."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.genome.contigs import Contigs, contig_order
from methloom.genome.losses import warn_of_bare_chromosomes
from methloom.genome.regions import named_columns, origin_of
from methloom.text.cells import column_key, coordinate, rows, whole_number

Span = tuple[int, int]
Rows = Iterable[tuple[int, list[str]]]

STRANDS = ("+", "-", ".", "?", "*")
GENE_TYPES = re.compile(r"(\w+_)?(pseudo)?gene")
SYMBOL_KEYS = "gene_name", "gene"
GENE_SYMBOL_KEYS = *SYMBOL_KEYS, "Name", "gene_id"  # in a row that is itself a gene
ATTRIBUTE = re.compile(r';\s*(gene_id|transcript_id|gene_name|gene|ID|Name|Parent)[ =]+"?([^";]*)')
OWNER_KEYS = "gene_id", *SYMBOL_KEYS, "transcript_id"
SEQUENCE_TYPES = ("region", "chromosome", "scaffold")
NAME_TITLES = ("gene_name", "symbol", "gene", "name", "gene_id", "")


@dataclass(frozen=True)
class Gene:
    """All transcripts of one gene at one locus. Coordinates are 0-based and half-open."""

    name: str
    """The symbol, or else the identifier. Copies at other loci may have the same name."""
    chrom: str
    start: int
    end: int
    strand: str
    """'+', '-' or '.'."""
    exons: tuple[Span, ...]
    """Ascending and disjoint; the whole span where the file gives no exons."""
    chrom_aliases: tuple[str, ...] = field(default=(), compare=False)
    """What else the file calls the chromosome."""


class _Transcript(NamedTuple):
    gene_id: str
    name: str
    chrom: str
    strand: str
    span: Span
    exons: list[Span]


def read_genes(path: Path, job: Job) -> list[Gene]:
    """Genes by position. Transcripts of one gene on one strand are merged where they overlap."""
    job.inputs.append(path)
    table, titles = rows(path), []
    line, cells = next(table, (None, []))
    while line and all(whole_number(cell) is None for cell in cells):
        titles, (line, cells) = cells, next(table, (None, []))
    table_again = chain([(line or 0, cells)], table)
    aliases: dict[str, tuple[str, ...]] = {}
    strand_at = [i for i, cell in enumerate(cells) if cell in STRANDS]
    if len(cells) >= 9 and 6 in strand_at and whole_number(cells[2]) is None:
        transcripts = _from_gff(table_again, aliases, path)
    elif len(cells) >= 10 and strand_at[:1] in ([2], [3]) and whole_number(cells[2]) is None:
        transcripts = _from_gene_pred(table_again, strand_at[0], path)
    elif named_columns(titles) and "strand" in map(column_key, titles) and not _is_bed(titles):
        transcripts = _from_named(table_again, [""] * (len(cells) - len(titles)) + titles, path)
    elif len(cells) >= 4 and None not in map(whole_number, cells[1:3]):
        transcripts = _from_bed(table_again, path)
    else:
        cause = "expected genes: GTF, GFF3, BED with names and strands, or a UCSC refGene table"
        raise InputError(cause, path, line)
    genes = sorted(
        _merged(transcripts, aliases),
        key=lambda gene: (contig_order(gene.chrom), gene.start, gene.end, gene.name, gene.strand),
    )
    if not genes:
        raise InputError("has no rows of type gene, transcript or exon", path)
    if all(gene.strand == "." for gene in genes):
        cause = "gives no strands, so promoters cannot be placed. BED needs 6 columns."
        raise InputError(cause, path)
    return genes


def matched_genes(genes: list[Gene], sizes: Mapping[str, int], path: Path, job: Job) -> list[Gene]:
    """With a study's names for their chromosomes, where the file says which is which."""
    ours, names = Contigs(sizes), {}
    for chrom, aliases in {gene.chrom: gene.chrom_aliases for gene in genes}.items():
        names[chrom] = next(
            (name for name in (chrom, *aliases) if ours.find(name) is not None), chrom
        )
    ours.require_overlap(names.values(), path, "the samples")
    warn_of_bare_chromosomes(sizes, names.values(), "gene", path, job)
    if not (renamed := [chrom for chrom, name in names.items() if name != chrom]):
        return genes
    job.note(f"As {path.name} says, {renamed[0]} was taken for chromosome {names[renamed[0]]}.")
    return [replace(gene, chrom=names[gene.chrom]) for gene in genes]


def _merged(
    transcripts: Iterable[_Transcript], aliases: Mapping[str, tuple[str, ...]]
) -> Iterator[Gene]:
    by_gene = defaultdict(list)
    for each in transcripts:
        by_gene[each.gene_id, each.chrom, each.strand].append(each)
    for (_, chrom, strand), members in by_gene.items():
        exons = _union(chain.from_iterable(each.exons for each in members))
        name, taken = min(each.name for each in members), 0
        for start, end in _union(each.span for each in members):
            first = taken
            while taken < len(exons) and exons[taken][0] < end:
                taken += 1
            own = tuple(exons[first:taken]) or ((start, end),)
            yield Gene(name, chrom, start, end, strand, own, aliases.get(chrom, ()))


def _union(spans: Iterable[Span]) -> list[Span]:
    union: list[Span] = []
    for start, end in sorted(spans):
        if union and start <= union[-1][1]:
            union[-1] = union[-1][0], max(union[-1][1], end)
        else:
            union.append((start, end))
    return union


class _Row:
    """Checked access to one row's cells."""

    def __init__(self, cells: list[str], width: int, path: Path, line: int) -> None:
        self.cells, self.place = cells, (path, line)
        if len(cells) < width:
            raise InputError(f"{len(cells)} columns, where {width} are needed", path, line)

    def span(self, column: int, origin: int = 0, end_at: int | None = None) -> Span:
        start = coordinate(self.cells[column], *self.place) - origin
        end = coordinate(self.cells[column + 1 if end_at is None else end_at], *self.place)
        if not 0 <= start <= end:
            raise InputError(f"the start must be from {origin} up to the end", *self.place)
        return start, end

    def strand(self, column: int) -> str:
        strand = self.cells[column] if column < len(self.cells) else "."
        if strand not in STRANDS:
            raise InputError(f"'{strand:.40}' is no strand: +, - or .", *self.place)
        return strand if strand in "+-" else "."

    def pairs(self, column: int) -> list[Span]:
        """The items of two neighbouring comma-separated lists, side by side."""
        first, second = (
            [coordinate(item, *self.place) for item in cell.rstrip(",").split(",")]
            for cell in self.cells[column : column + 2]
        )
        if len(first) != len(second):
            raise InputError("the two lists of exons differ in length", *self.place)
        return list(zip(first, second, strict=True))

    def within(self, span: Span, exons: list[Span]) -> list[Span]:
        if not all(span[0] <= start <= end <= span[1] for start, end in exons):
            raise InputError("an exon lies outside its transcript", *self.place)
        return exons


def _from_bed(table: Rows, path: Path) -> Iterator[_Transcript]:
    for line, cells in table:
        row = _Row(cells, 4, path, line)
        span = row.span(1)
        blocks = row.pairs(10) if len(cells) >= 12 and whole_number(cells[9]) else []
        exons = [(span[0] + offset, span[0] + offset + size) for size, offset in blocks]
        name, exons = cells[3], row.within(span, exons)
        yield _Transcript(name, name, cells[0], row.strand(5), span, exons)


def _is_bed(titles: list[str]) -> bool:
    return named_columns(titles) == (0, 1, 2, 3) and column_key("".join(titles[5:6])) == "strand"


def _from_named(table: Rows, titles: list[str], path: Path) -> Iterator[_Transcript]:
    """A table whose header names its columns, such as a GRanges object's."""
    keys = list(map(column_key, titles))
    chrom, start, end = (place or 0 for place in (named_columns(titles) or ())[:3])
    name_at = next((keys.index(title) for title in NAME_TITLES if title in keys), None)
    for line, cells in table:
        row = _Row(cells, max(chrom, start, end, name_at or 0) + 1, path, line)
        span = row.span(start, origin_of(titles, cells), end)
        name = f"{cells[chrom]}:{span[0]}-{span[1]}" if name_at is None else cells[name_at]
        yield _Transcript(name, name, cells[chrom], row.strand(keys.index("strand")), span, [])


def _from_gene_pred(table: Rows, strand_at: int, path: Path) -> Iterator[_Transcript]:
    """genePred, or after one more column: UCSC's `bin`, or refFlat's symbol."""
    for line, cells in table:
        row = _Row(cells, strand_at + 8, path, line)
        name, span = cells[strand_at - 2], row.span(strand_at + 1)
        if len(cells) >= strand_at + 13:
            name = cells[strand_at + 9] or name
        elif strand_at == 3 and not cells[0].isdecimal():
            name = cells[0]
        exons = row.within(span, row.pairs(strand_at + 6))
        yield _Transcript(name, name, cells[strand_at - 1], row.strand(strand_at), span, exons)


def _from_gff(
    table: Rows, aliases: dict[str, tuple[str, ...]], path: Path
) -> Iterator[_Transcript]:
    """GTF rows name their gene. GFF3 rows name a parent, which may come later in the file.

    Fills `aliases` with each sequence's other names.
    """
    parents: dict[str, str] = {}
    names: dict[str, str] = {}
    spans: dict[tuple[str, str, str], list[Span]] = defaultdict(list)
    exons: dict[tuple[str, str, str], list[Span]] = defaultdict(list)
    for line, cells in table:
        if cells[0].startswith(">"):  # GFF3 may end with its sequences
            break
        row = _Row(cells, 8, path, line)
        kind, text = cells[2], ";" + " ".join(cells[8:])
        if kind in SEQUENCE_TYPES and cells[3] == "1":
            aliases[cells[0]] = _other_names(text)
        is_part = kind in ("exon", "CDS", "transcript", "mRNA")
        is_gene = not is_part and bool(GENE_TYPES.fullmatch(kind))
        attributes = dict(ATTRIBUTE.findall(text))
        parent = attributes.get("Parent", "").partition(",")[0]
        own = attributes.get("ID")
        if own and parent:
            parents[own] = parent
        if not (is_gene or is_part):
            continue
        # NCBI leaves the gene_id of a few transcripts empty.
        owner = parent or own or next(filter(None, map(attributes.get, OWNER_KEYS)), None)
        if not owner:
            if "gene_id" in attributes:
                continue
            raise InputError("has no gene_id, ID or Parent", path, line)
        if owner not in names:
            keys = GENE_SYMBOL_KEYS if is_gene else SYMBOL_KEYS
            if symbol := next(filter(None, map(attributes.get, keys)), None):
                names[owner] = unquote(symbol)
        found = exons if kind == "exon" else spans
        found[owner, cells[0], row.strand(6)].append(row.span(3, 1))

    for key in spans.keys() | exons.keys():
        gene, chrom, strand = key
        for _ in range(10):  # bounded, in case the parents form a cycle
            gene = parents.get(gene, gene)
        starts, ends = zip(*spans[key], *exons[key], strict=True)
        name = names.get(gene, unquote(gene))
        yield _Transcript(gene, name, chrom, strand, (min(starts), max(ends)), exons[key])


def _other_names(text: str) -> tuple[str, ...]:
    """From the attributes of a sequence's own row. NCBI gives a scaffold its chromosome too."""
    attributes = dict(re.findall(r";\s*(\w+)=([^;]*)", text))
    names = attributes.get("Alias", "").split(",")
    if (genome := attributes.get("genome", "chromosome")) == "chromosome":
        names.append(attributes.get("chromosome", ""))
    return tuple(filter(None, [*names, "MT" * (genome == "mitochondrion")]))

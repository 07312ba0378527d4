"""Simulated inputs of `import`, `count` and `dmr`, of any size and shape.

A file that is already there is kept, so give each size and seed its own path. BAMs need samtools.
"""

import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

from methloom.bins.grid import Grid
from methloom.bins.packed import PackedCounts, blocks_of, pack_block
from methloom_dmr.capture.count_file import write_count_file
from methloom_dmr.capture.sample import BinCounts

GENOME, CAPTURE_LENGTH, BISULFITE_LENGTH = 50_000_000, 50, 100
BATCH = 50_000
BIN, BINS_PER_DMR, BINS_PER_GENE = 100, 500, 1000
BACKGROUND, VARIATION = 0.25, 0.3
TO_BAM = "samtools", "view", "-b"


def coverage_file(path, rows, seed=1, contigs=20):
    """Bismark's gzipped coverage: both strands of CpGs about 100 bases apart, at depth 15."""
    return _write_once(path, ["gzip"], _coverage(rows, np.random.default_rng(seed), contigs))


def bismark_bam(path, reads, seed=1, contigs=1, paired=False):
    rng = np.random.default_rng(seed)
    return _write_once(path, TO_BAM, _bismark_sam(reads, rng, contigs, paired))


def bwameth_bam(path, reads, seed=1):
    """Sorted pairs with no calls in them. Their genome is written beside them, as .fa."""
    text = _bismark_sam(reads, np.random.default_rng(seed), 1, True, path.with_suffix(".fa"))
    return _write_once(path, ["samtools", "sort", "-m", "2G"], text)


def long_read_bam(path, reads, seed=1):
    """Reads of 10 kb with an indel in each 100 bases, and 5mC and 5hmC calls at every CpG."""
    return _write_once(path, TO_BAM, _long_read_sam(reads, np.random.default_rng(seed)))


def capture_bam(path, reads, seed=1, contigs=1):
    """Sorted single-end reads, with random bases and qualities."""
    return _write_once(path, TO_BAM, _capture_sam(reads, np.random.default_rng(seed), contigs))


@dataclass(frozen=True)
class Study:
    """Capture counts with planted regions. Each method writes files, and gives `dmr`'s options."""

    folder: Path
    bins: int
    seed: int = 1
    contigs: int = 10
    replicates: tuple[int, int] = (3, 3)

    def table(self):
        """A count table and its sheet."""

        def lines():
            for bins, libraries in self._blocks():
                contigs, starts, ends = self.grid.locate(np.arange(bins.start, bins.stop))
                places = {"chrom": _names(contigs), "start": starts, "end": ends}
                yield _lines(pl.DataFrame(places | libraries), header=bins.start == 0)

        table = _write_once(self.folder / "counts.tsv.gz", ["gzip", "-1"], lines())
        return [*self._sheet("samples.csv"), "--counts", table]

    def counted(self, blocks_and_inputs=False):
        """A file for each sample, as `count` writes them, and their sheet."""
        if not (self.folder / "input_case.counts").exists():
            packed = [
                {name: pack_block(counts) for name, counts in libraries.items()}
                for _, libraries in self._blocks()
            ]
            self.folder.mkdir(parents=True, exist_ok=True)
            for name in packed[0]:
                counts = PackedCounts(tuple(block[name] for block in packed))
                write_count_file(BinCounts(self.grid, counts), self.folder / f"{name}.counts", {})
        file = pl.format("{}.counts", "sample")
        if not blocks_and_inputs:
            return self._sheet("counted.csv", file=file)
        block, input = pl.int_range(pl.len()) % 2, pl.format("input_{}.counts", "group")
        return self._sheet("design.csv", file=file, block=block, input=input)

    def annotation(self):
        """Genes, CpG islands, a blacklist and a reference."""
        files = {
            "genes": ("genes.gtf", self._genes()),
            "islands": ("islands.bed", self._regions(self.bins // BINS_PER_GENE, 1000)),
            "blacklist": ("blacklist.bed", self._regions(self.bins // 50_000, 5000)),
            "reference": ("genome.fa", self._genome()),
        }
        return [
            f"--{option}={_write_once(self.folder / name, ['cat'], pieces)}"
            for option, (name, pieces) in files.items()
        ]

    @cached_property
    def grid(self):
        """Contigs of unequal lengths, each ending in part of a bin."""
        rng = np.random.default_rng(self.seed)
        shares = rng.uniform(1, 4, self.contigs)
        lengths = (shares / shares.sum() * self.bins * BIN).astype(int) + 1
        names = _names(np.arange(self.contigs))
        return Grid.covering(dict(zip(names, lengths.tolist(), strict=True)), BIN)

    @property
    def groups(self):
        sizes = zip(("control", "case"), self.replicates, strict=True)
        return {f"{group}_{n + 1}": group for group, size in sizes for n in range(size)}

    def _sheet(self, name, **columns):
        sheet = pl.DataFrame({"sample": list(self.groups), "group": list(self.groups.values())})
        sheet.with_columns(**columns).write_csv(self.folder / name)
        return ["--samples", self.folder / name, "--control", "control"]

    def _blocks(self):
        """Unequal depths and efficiencies, and variation that neighbouring bins share."""
        rng = np.random.default_rng(self.seed)
        scales = np.exp(rng.normal(0, (0.25, 0.35), (len(self.groups), 2)))
        for bins in blocks_of(len(self.grid)):
            size = bins.stop - bins.start
            methylated = 1 / (1 + np.exp(-1 - 2 * _smooth_noise(rng, size, 12)))
            signal = 1.6 * methylated * np.exp(_smooth_noise(rng, size, 3))
            change, libraries = np.ones(size), {}
            for start in rng.integers(size, size=size // BINS_PER_DMR):
                change[start : start + rng.integers(3, 25)] = rng.choice([1 / 8, 1 / 4, 1 / 2, 4])
            for (name, group), (efficiency, depth) in zip(self.groups.items(), scales, strict=True):
                biology = np.exp(VARIATION * _smooth_noise(rng, size, 3))
                captured = signal * biology * efficiency * (change if group == "case" else 1)
                libraries[name] = rng.poisson(depth * (BACKGROUND + captured))
            for name in "input_control", "input_case":
                libraries[name] = rng.poisson(0.5, size)
            yield bins, libraries

    def _places(self, count):
        rng = np.random.default_rng([self.seed, count])
        contigs, starts, _ = self.grid.locate(np.sort(rng.choice(self.bins, count + 1, False)))
        return zip(_names(contigs), starts, strict=True)

    def _regions(self, count, length):
        for chrom, start in self._places(count):
            yield f"{chrom}\t{start}\t{start + length}\n".encode()

    def _genes(self):
        for gene, (chrom, start) in enumerate(self._places(self.bins // BINS_PER_GENE + 1)):
            rest = f'.\t{"+-"[gene % 2]}\t.\tgene_id "G{gene}"; transcript_id "T{gene}";'
            for exon in range(start + 1, start + 24_000, 3000):
                yield f"{chrom}\tsimulated\texon\t{exon}\t{exon + 200}\t{rest}\n".encode()

    def _genome(self):
        """Lines of 60 bases, with a CpG in about every 100."""
        rng = np.random.default_rng(self.seed)
        bases = np.frombuffer(b"AAAAAAAACCGGTTTTTTTT", np.uint8)
        for name, length in self.grid.lengths.items():
            lines = bases[rng.integers(len(bases), size=(length // 60 + 1, 61), dtype=np.uint8)]
            lines[:, -1] = ord("\n")
            yield b">%s\n%s\n" % (name.encode(), lines.tobytes()[: length + length // 60].strip())


def _smooth_noise(rng, size, width):
    """With a variance of 1."""
    return gaussian_filter1d(rng.normal(size=size), width) * np.sqrt(2 * width * np.sqrt(np.pi))


def _coverage(rows, rng, contigs):
    for contig in range(contigs):
        cpgs = np.cumsum(1 + rng.geometric(0.01, rows // contigs // 2))
        positions = np.column_stack([cpgs, cpgs + 1]).ravel()
        depth = 1 + rng.negative_binomial(4, 4 / 18, len(positions))
        methylated = rng.binomial(depth, np.repeat(rng.beta(1.2, 0.4, len(cpgs)), 2))
        percent = pl.Series(100 * methylated / depth).round_sig_figs(15).cast(pl.String)
        table = pl.select(
            chrom=pl.lit(f"chr{contig + 1}"),
            start=positions,
            end=positions,
            percent=percent.str.strip_suffix(".0"),
            methylated=methylated,
            unmethylated=depth - methylated,
        )
        yield _lines(table)


def _capture_sam(reads, rng, contigs):
    length = GENOME // contigs
    yield _sam_header("coordinate", contigs, length)
    margin = 3 * CAPTURE_LENGTH  # so that no fragment's midpoint lies off its contig
    places = np.sort(rng.integers(contigs * (length - 2 * margin), size=reads))
    for first in range(0, reads, BATCH):
        contig, starts = np.divmod(places[first : first + BATCH], length - 2 * margin)
        size = len(starts)
        fields = [
            "SRR000001." + pl.Series(rng.integers(10**8, size=size)).cast(pl.String),
            rng.choice([0, 16, 1024, 1040], size, p=[0.45, 0.45, 0.05, 0.05]),
            *(_names(contig), starts + margin, rng.choice([0, 5, 30, 42, 42], size)),
            *(f"{CAPTURE_LENGTH}M", "*", 0, 0),
            _strings(rng.choice(list(b"ACGT"), (size, CAPTURE_LENGTH))),
            _strings(rng.choice(list(b"#-7<AFFFJJJJ"), (size, CAPTURE_LENGTH))),
            "NM:i:0",
        ]
        yield _lines(pl.DataFrame({str(index): field for index, field in enumerate(fields)}))


def _bismark_sam(reads, rng, contigs, paired, fasta=None):
    """Unsorted reads with binned qualities; half of all pairs overlap.

    They have Bismark's tags, or bwa-meth's if the genome is to be written.
    """
    bases = np.frombuffer(b"ACGT", np.uint8)
    genome = rng.choice(bases, GENOME, p=[0.29, 0.21, 0.21, 0.29])
    cpgs = np.flatnonzero((genome[:-1] == ord("C")) & (genome[1:] == ord("G")))
    genome[cpgs[rng.random(len(cpgs)) < 0.75]] = ord("T")  # mammals have lost most CpGs
    length = GENOME // contigs
    if fasta:
        rows = np.pad(genome.reshape(-1, 50), [(0, 0), (0, 1)], constant_values=ord("\n"))
        fasta.write_bytes(b">chr1\n" + rows.tobytes())
    yield _sam_header("unsorted", contigs, length)
    for first in range(0, reads, BATCH):
        size = min(BATCH, reads - first)
        contig = rng.integers(contigs, size=size)
        fragment = np.arange(size) // (1 + paired)
        second = np.arange(size) % 2 * paired
        gap = rng.integers(0, 2 * BISULFITE_LENGTH, size)[fragment]
        left = rng.integers(1, length - 4 * BISULFITE_LENGTH, size)[fragment]
        reverse = (rng.random(size) < 0.5)[fragment]
        is_right = second != reverse
        starts = left + gap * is_right
        at = (contig[fragment] * length + starts)[:, None] + np.arange(BISULFITE_LENGTH)
        flip = reverse[:, None]
        read = genome[at]
        cytosine = read == np.where(flip, ord("G"), ord("C"))
        cpg = cytosine & np.where(flip, genome[at - 1] == ord("C"), genome[at + 1] == ord("G"))
        kept = cpg & (rng.random(at.shape) < 0.75)
        calls = np.select([kept, cpg, cytosine], list(b"Zzh"), ord("."))
        read = np.where(cytosine & ~kept, np.where(flip, ord("A"), ord("T")), read)
        qualities = rng.choice(list(b"F:,"), at.shape, p=[0.92, 0.06, 0.02])
        table = pl.select(
            name="A00123:45:HXXXXDSXX:1:1101:" + pl.Series(first + fragment).cast(pl.String),
            flag=16 * is_right + paired * (3 + 32 * ~is_right + 64 * (1 + second)),
            chrom=_names(contig[fragment]),
            start=starts + 1,
            quality=42,
            cigar=pl.lit(f"{BISULFITE_LENGTH}M"),
            mate_chrom=pl.lit("=" if paired else "*"),
            mate_start=(left + gap * ~is_right + 1) * paired,
            length=(gap + BISULFITE_LENGTH) * np.where(is_right, -1, 1) * paired,
            bases=_strings(read),
            qualities=_strings(qualities),
            nm="NM:i:" + pl.Series((cytosine & ~kept).sum(axis=1)).cast(pl.String),
            xm="XM:Z:" + _strings(calls),
            xr=pl.Series(np.where(second, "XR:Z:GA", "XR:Z:CT")),
            xg=pl.Series(np.where(reverse, "XG:Z:GA", "XG:Z:CT")),
        )
        if fasta:
            table = table.drop("xm", "xr", "xg").with_columns(
                yd=np.where(reverse, "YD:Z:r", "YD:Z:f")
            )
        yield _lines(table)


def _long_read_sam(reads, rng, length=10_000):
    genome = rng.choice(np.frombuffer(b"ACGT", np.uint8), GENOME, p=[0.35, 0.15, 0.15, 0.35])
    yield _sam_header("unsorted", 1, GENOME)
    for read in range(reads):
        start = rng.integers(GENOME - 2 * length)
        bases = genome[start:][: length // 100 * 101].reshape(-1, 101)[:, :100].ravel()
        cytosines = np.flatnonzero(bases[:-1] == ord("C"))
        skips = np.diff(np.flatnonzero(bases[cytosines + 1] == ord("G")), prepend=-1) - 1
        chances = np.r_[rng.integers(10, size=len(skips)), rng.choice([5, 240], len(skips))]
        listed, qualities = ",".join(map(str, skips.tolist())), rng.integers(40, 70, length, "u1")
        cigar = "100M1D" * (length // 100 - 1) + "100M"
        fields = read, 0, "chr1", start + 1, 60, cigar, "*", 0, 0
        texts = bases.tobytes().decode(), qualities.tobytes().decode()
        tags = (
            f"MM:Z:C+h?,{listed};C+m?,{listed};",
            f"ML:B:C,{','.join(map(str, chances.tolist()))}",
        )
        yield "\t".join(map(str, [*fields, *texts, *tags])).encode() + b"\n"


def _sam_header(order, contigs, length):
    lines = (f"@SQ\tSN:{name}\tLN:{length}\n" for name in _names(np.arange(contigs)))
    return f"@HD\tVN:1.6\tSO:{order}\n{''.join(lines)}".encode()


def _names(contigs):
    return "chr" + pl.Series(contigs + 1).cast(pl.String)


def _strings(letters):
    """One from each row of character codes."""
    return pl.Series(letters.astype("u1").view(f"S{letters.shape[1]}").ravel()).cast(pl.String)


def _lines(table, header=False):
    return table.write_csv(separator="\t", include_header=header).encode()


def _write_once(path, compressor, pieces):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        with draft.open("wb") as file:
            with subprocess.Popen(compressor, stdin=subprocess.PIPE, stdout=file) as process:
                process.stdin.writelines(pieces)
            assert process.returncode == 0
        draft.rename(path)
    return path

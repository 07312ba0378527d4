"""Small studies to report on, and a reader of the pages."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import polars as pl

import methloom
from methloom.core.data import Tree
from methloom.trees.writing import newick

AWKWARD = ("<b>root</b>&", '=1+1 "x"', "it's $a_b$", "001", "NA", "_細胞{0}")
QUICK = {"chains": 2, "target_ess": 40}


class Page(HTMLParser):
    """What a browser makes of report.html."""

    def __init__(self, folder):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed((folder / "report.html").read_text())
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data.strip())

    def images(self):
        return [base64.b64decode(link.split(",")[1]) for link in self.links if link[:5] == "data:"]


def labels_in(svg):
    texts = ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")
    return {text.text.strip() for text in texts if text.text}


def lineage_study(folder, names=None, **settings):
    """The files of a simulated study. Six `names` go on a tree with an inner node."""
    folder.mkdir(exist_ok=True)
    if names:
        tree = Tree(tuple(names), (-1, 0, 1, 1, 0, 0)[: len(names)])
        (folder / "tree.nwk").write_text(newick(tree, [0.3] * len(names)))
        settings["tree"] = folder / "tree.nwk"
    size = {"islands": 25, "min_sites": 20, "max_sites": 40, "iwe_rate": 0.8}
    data = methloom.simulate_lineage(out=folder / "data", **size | settings).out
    return {
        "samples": data / "samples.csv",
        "regions": data / "islands.bed",
        "tree": data / "tree.nwk",
    }


def with_times(study):
    """The study with a sheet in which each sample is later than those before it in the tree."""
    sheet = pl.read_csv(study["samples"], infer_schema=False).with_row_index("time")
    sheet.write_csv(timed := study["samples"].with_name("timed.csv"))
    return {**study, "samples": timed}


def capture_study(folder, names=None, groups=("control", "case"), **settings):
    """The settings of a `dmr` run on a simulated study, with its samples and groups renamed."""
    size = {"bins": 12_000, "controls": 3, "cases": 3, "methylated_mean": 12}
    data = methloom.simulate_capture(out=folder / "data", **size | settings).out
    sheet, counts = pl.read_csv(data / "samples.csv"), data / "counts.tsv.gz"
    if names:
        renamed = dict(zip(sheet["sample"], names, strict=True))
        table, counts = pl.read_csv(counts, separator="\t"), data / "renamed.tsv"
        table.rename(renamed).write_csv(counts, separator="\t")
        sheet = sheet.with_columns(pl.col("sample").replace(renamed))
    sheet = sheet.with_columns(pl.col("group").replace(["control", "case"], groups))
    sheet.write_csv(data / "samples.csv")
    return {"samples": data / "samples.csv", "counts": counts, "control": groups[0]}


def write_genes(path, chrom="chr1", spacing=9000, count=130):
    rows = [
        f"{chrom}\t{k * spacing}\t{k * spacing + 4000}\t<i>gene{k}\t0\t{'+-'[k % 2]}\n"
        for k in range(count)
    ]
    path.write_text("".join(rows))
    return path

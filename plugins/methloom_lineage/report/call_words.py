"""What the levels say, in words: the calls, genome-wide changes, and branches within noise."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from methloom.report.folder import RunFolder
from methloom.report.wording import MOST_LISTED, counted, listed, percent
from methloom_lineage.outputs import CALL_Q, IS_CALL

LEAST_SHARE_IN_READS = 0.9
LARGE_CONVERSION_GAP = 0.03


def has_calls(run: RunFolder) -> bool:
    return "exceeds_noise" in run["branches"]


def findings(run: RunFolder) -> Iterator[str]:
    branches = run["branches"]
    is_shifted = bool({"gain", "loss"} & set(branches.get_column("global_call", default=[])))
    yield _of_calls(run["events"].filter(IS_CALL), run.settings["min_change"], is_shifted)
    if "global_call" in branches:
        yield from _of_global_changes(branches)
    if quiet := _nodes(branches, ~_exceeds_noise()):
        yield f"Change does not exceed noise on the way to {listed(quiet)}."


def _of_calls(calls: pl.DataFrame, least: float, is_shifted: bool) -> str:
    beyond = " beyond any genome-wide change" if is_shifted else ""
    moved = f"by {least:g} or more{beyond} (q <= {CALL_Q})"
    if not len(calls):
        return f"No region is called as switched {moved}."
    gains = len(calls.filter(direction="hyper"))
    text = (
        f"{counted(len(calls), 'switch is', 'switches are')} called, where a region's level moved "
        f"{moved}: {counted(gains, 'gain')} and {counted(len(calls) - gains, 'loss', 'losses')}."
    )
    text += of_busiest_branch(calls)
    if unplaced := calls["other_branch"].count():
        text += f" For {unplaced:,}, the data cannot tell the branch from the `other_branch` named."
    return text


def of_busiest_branch(events: pl.DataFrame) -> str:
    """A sentence to append, or nothing if all are on one branch."""
    by_branch = Counter(events["node"])
    if len(by_branch) < 2:
        return ""
    ((node, count),) = by_branch.most_common(1)
    return f" No branch has more than the one to {node}, with {count:,}."


def _of_global_changes(branches: pl.DataFrame) -> Iterator[str]:
    branches = branches.sort(pl.col("global_change").abs(), descending=True, maintain_order=True)
    low, high = (pl.col(f"global_change_{end}").cast(pl.Float64) for end in ("low", "high"))
    for call, is_beyond_zero in ("loss", high < 0), ("gain", low > 0):
        rows = branches.filter(global_call=call).to_dicts()
        sizes = [
            f"{row['node']} ({row['global_change']:+.3f}; 95% interval "
            f"{row['global_change_low']:+.3f} to {row['global_change_high']:+.3f})"
            for row in rows[:MOST_LISTED]
        ]
        if rows:
            named = listed([*sizes, *(row["node"] for row in rows[MOST_LISTED:])])
            text = f"There is a genome-wide {call} of methylation on the way to {named}."
            if weaker := _nodes(branches, is_beyond_zero & (pl.col("global_call") == "none")):
                text += f" A {call} on the way to {listed(weaker)} is likely, but less clear."
            yield text
    if unclear := _nodes(branches, pl.col("global_call") == "conversion"):
        yield (
            f"The mean level shifts on the way to {listed(unclear)}, but no more than a difference "
            "of conversion rate would explain."
        )


def checks(run: RunFolder) -> Iterator[str]:
    shown, calls = _in_reads(run)
    if calls and shown >= LEAST_SHARE_IN_READS * calls:
        yield f"The raw reads show the move in {shown:,} of the {counted(calls, 'call')}."


def doubts(run: RunFolder) -> Iterator[str]:
    branches, (shown, calls) = run["branches"], _in_reads(run)
    if shown < LEAST_SHARE_IN_READS * calls:
        yield (
            f"The raw reads show the move in only {percent(shown / calls)} of the calls. Check "
            "`observed_before` and `observed_after` in events.tsv."
        )
    if unknown := _nodes(branches, _exceeds_noise().is_null()):
        yield (
            f"Too few replicates or reads to tell noise from change leading to {listed(unknown)}."
        )
    elif not branches.select(_exceeds_noise().any()).item():
        yield "No branch changes by more than noise, so the lengths measure noise."
    if "global_call" in branches:
        yield from _of_global_doubts(branches)


def _of_global_doubts(branches: pl.DataFrame) -> Iterator[str]:
    is_large = pl.col("global_change").cast(pl.Float64).abs() > LARGE_CONVERSION_GAP
    if lifted := _nodes(branches, is_large & (pl.col("global_call") == "conversion")):
        yield f"Even unmethylated regions shift on the way to {listed(lifted)}: check conversion."
    at_root = branches.filter(parent=branches["parent"][0])
    shifted = _nodes(at_root, pl.col("global_call").is_in(["gain", "loss"]))
    if shifted and len(at_root) == 2 and at_root["global_call"].null_count():
        yield (
            f"The root was not sampled, so the genome-wide change on the way to {shifted[0]} may "
            "be the opposite change on the root's other branch."
        )


def _exceeds_noise() -> pl.Expr:
    return pl.col("exceeds_noise").cast(pl.Boolean)


def _nodes(branches: pl.DataFrame, condition: pl.Expr) -> list[str]:
    return branches.filter(condition)["node"].to_list()


def _in_reads(run: RunFolder) -> tuple[int, int]:
    """The calls whose move the raw reads show, and all calls. Impure reads show less of a move."""
    calls, least = run["events"].filter(IS_CALL), run.settings["min_change"]
    purity = run["samples"].get_column("purity", default=pl.Series([1])).min()
    move = (pl.col("observed_after") - pl.col("observed_before")) * pl.col("change").sign()
    return len(calls.filter(move >= least * purity)), len(calls)

"""What was fitted, in words. An older result folder lacks some of the entries of run.json."""

from methloom.report.folder import RunFolder
from methloom.report.wording import listed
from methloom_dmr.report.assays import words_for

COPY_NUMBER_SOURCES = {
    "capture": "estimated from the background of the captured reads",
    "inputs": "estimated from input libraries",
    "segments": "taken from the given segments",
}
CALLERS = {
    "bimmer": "the two-layer hidden Markov model BIMMER, as published (Mao et al. 2014)",
    "fold-hmm": "a hidden Markov model of fold changes that extends BIMMER (Mao et al. 2014)",
}


def has_q_values(run: RunFolder) -> bool:
    return not run["dmrs"]["q_value"].has_nulls() and run.record.get("replicated", True)


def lacks_copy_number(run: RunFolder) -> bool:
    return "copy_number" in run.record and not run.record["copy_number"]


def design_words(run: RunFolder) -> str:
    """To follow a statement of the groups."""
    if "design" not in run.record or run.settings["caller"]["name"] == "bimmer":
        return ""
    terms = [
        f"{term['name']} ({term['levels']} levels)"
        if term["levels"]
        else f"{term['name']} (linear)"
        for term in run.record["design"]
    ]
    return f", allowing for {', '.join(terms)}" if terms else ", with no covariate"


def limits(run: RunFolder) -> list[str]:
    """What the data of this run could not show."""
    lines = []
    if run.record.get("size_factors") == "estimated":
        lines.append(
            "A change that is uniform over the whole genome cannot be told from capture "
            "efficiency without spike-ins, and is not reported."
        )
    if shifts := run.record.get("shifts"):
        lines.append(
            f"The genome-wide shift in {listed(list(shifts))} could also come from a batch "
            "of library preparation that coincides with the groups."
        )
    if lacks_copy_number(run):
        lines.append(
            "Copy number was not allowed for, so a gain or loss of DNA would pass for one of "
            "methylation. --segments or input libraries can supply it."
        )
    return lines


def methods(run: RunFolder) -> str:
    settings, record = run.settings, run.record
    caller, words = settings["caller"]["name"], words_for(run)
    emission = record.get("emission", settings["emission"]["name"])
    control, *cases = (
        f"{each} (n = {len(run['samples'].filter(group=each))})" for each in record["groups"]
    )
    sentences = [
        f"{words.data} were compared between {'each of ' * (len(cases) > 1)}{listed(cases)} "
        f"and {control}{design_words(run)}, with methloom {record['versions']['methloom']} "
        f"(seed {settings['seed']})."
    ]
    if caller == "fold-hmm" and not words.has_levels:
        scale = (
            "the given size factors"
            if record.get("size_factors") == "given"
            else "depth and capture efficiency"
        )
        sentences.append(f"Each sample was scaled for {scale}.")
    if source := record.get("copy_number"):
        sentences.append(
            f"Copy number was {COPY_NUMBER_SOURCES.get(source, source)}, and allowed for."
        )
    method = CALLERS.get(caller, f"the caller '{caller}'")
    sentences.append(f"Regions were found by {method}, with {emission} emissions.")
    if caller == "fold-hmm" and words.has_levels:
        sentences.append(
            "Wide regions were found by segmenting the difference in tiles of 3 kb. Each region "
            "was tested against any genome-wide shift, and a sharp one against any wide region "
            "around it. The least difference in level was "
            f"{settings['caller']['least_difference']:g}."
        )
    if record.get("carrier_test"):
        sentences.append("An empirical Bayes scan added regions that only some cases carry.")
    if has_q_values(run):
        sentences.append(f"Those with a q-value of at most {settings['fdr']:g} are reported.")
    if "level_difference" in run["dmrs"]:
        sentences.append(
            "Absolute levels were calibrated against CpG density, taking the controls' methylated "
            "bins to average 0.8."
        )
    if "regions" in run:
        sentences.append(
            "Given regions had a moderated t test, with Benjamini-Hochberg adjustment."
        )
    if "genes" in run:
        sentences.append(
            f"Genes were tested against {settings['permutations']:,} rotations of the regions "
            "round the genome."
        )
    return " ".join(sentences)

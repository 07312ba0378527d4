#!/usr/bin/env python3
"""A plain baseline that lets the groups' variances differ: Welch's t on tiles of 10 bins.

Usage: welch_tiles.py COUNTS SAMPLES CONTROL_GROUP OUT.tsv. Needs polars and scipy.
"""

import sys

import numpy as np
import polars as pl
from scipy import stats

bins, sheet = pl.read_csv(sys.argv[1], separator="\t"), pl.read_csv(sys.argv[2])
case = (sheet["group"] != sys.argv[3]).to_numpy()
tiles = bins.select(sheet["sample"].to_list()).to_numpy().reshape(-1, 10, len(sheet)).sum(1)
tiles = tiles / tiles.mean(0)
t, p = stats.ttest_ind(tiles[:, case], tiles[:, ~case], axis=1, equal_var=False)
calls = bins[::10].select(
    "chrom", "start", end=bins["end"][9::10], direction=pl.Series(np.where(t > 0, "hyper", "hypo"))
)
calls.filter(stats.false_discovery_control(np.nan_to_num(p, nan=1)) <= 0.05).write_csv(
    sys.argv[4], separator="\t"
)

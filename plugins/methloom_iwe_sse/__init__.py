"""The IWE-SSE model of Grosser and Metzler (2020), and its kernels."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_iwe_sse.iwe_kernels import MinimalChange, Redraw
from methloom_iwe_sse.model import IweSse
from methloom_iwe_sse.substitution import F81, GainLoss, Gtr


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [IweSse, F81, GainLoss, Gtr, MinimalChange, Redraw]

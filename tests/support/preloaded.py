"""What most commands import."""

# ruff: noqa: F401
import bs4.dammit
import genai_prices.data
import httpcore2
import httpx2
import matplotlib.backends.backend_agg
import matplotlib.figure
import scipy.special

import nightlab.cli.app
import nightlab.kinds.improve.stages
import nightlab.proposers.sampling
import nightlab.report.charts

for name in nightlab.__all__:
    getattr(nightlab, name)

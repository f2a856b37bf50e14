"""The HTML report.

`take_excerpts` runs while the tables are in memory, `gather` once there is a model, and
`render_report` at any time after, with no table and no database.
"""

from .data import ReportData, gather
from .excerpts import Excerpts, take_excerpts
from .page import render_report

__all__ = ["Excerpts", "ReportData", "gather", "render_report", "take_excerpts"]

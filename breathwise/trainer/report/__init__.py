"""An evaluation as one self-contained HTML page, and its figures as files."""

from breathwise.trainer.report.charts import figure_files
from breathwise.trainer.report.page import render_report

__all__ = ["figure_files", "render_report"]

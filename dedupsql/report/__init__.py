"""A run as one HTML file, in which a reviewer can mark groups, and as a few lines in a notebook.

The reviewer's download is a CSV file of (verdict, set_id, id). An id that a spreadsheet would convert or compute starts
with an extra apostrophe there, so whoever reads the file drops one leading apostrophe from each id.
"""

from dedupsql.report.page import notebook_summary, write_report

__all__ = ["notebook_summary", "write_report"]

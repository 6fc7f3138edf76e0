"""The one container for multi-view data, and the ways in and out of it."""

from subspan.views.container import Table, View, Views, ViewSchema, first_of_each_view
from subspan.views.identity import check_enough_rows, distinct_rows, sample_digests
from subspan.views.intake import as_views, check_linked, later_views
from subspan.views.results import in_callers_form
from subspan.views.schema import conform, schema_of

__all__ = [
    "Table",
    "View",
    "ViewSchema",
    "Views",
    "as_views",
    "check_enough_rows",
    "check_linked",
    "conform",
    "distinct_rows",
    "first_of_each_view",
    "in_callers_form",
    "later_views",
    "sample_digests",
    "schema_of",
]

"""The one container for multi-view data, and the ways in and out of it."""

from subspan.views.container import Table, View, Views, first_of_each_view
from subspan.views.identity import check_enough_rows, distinct_rows, sample_digests
from subspan.views.intake import as_views, check_linked
from subspan.views.schema import ViewSchema, conform, in_callers_form, schema_of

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
    "sample_digests",
    "schema_of",
]

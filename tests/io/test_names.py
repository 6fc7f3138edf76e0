from hypothesis import given, settings
from hypothesis import strategies as st

from subspan.io.names import escape, unescape


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("'=+-@\ta1.", max_size=4)))
def test_escaping_is_reversible_and_leaves_no_formula(names):
    escaped = escape(names)
    assert unescape(escaped).tolist() == names
    for name in escaped:
        assert not name.startswith(("=", "+", "-", "@", "\t")) or name[1:].replace(".", "").isdecimal()


def test_ordinary_names_are_untouched():
    names = ["001", "NA", "-5", "'tis", "a=b"]
    assert escape(names) == unescape(names).tolist() == names


def test_names_that_were_never_escaped_stay_distinct():
    assert unescape(["=a", "'=a"]).tolist() == ["=a", "'=a"]


def test_accents_written_either_way_are_one_name():
    assert unescape(["Jose\u0301"]).tolist() == ["Jos\xe9"]

from hypothesis import given
from hypothesis import strategies as st

from breathwise.spreadsheet import as_text, from_text


@given(st.text("=+-@'a1 ", max_size=4))
def test_text_never_starts_a_formula_and_comes_back_whole(text):
    assert not as_text(text).startswith(("=", "+", "-", "@"))
    assert from_text(as_text(text)) == text

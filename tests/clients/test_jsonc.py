import json
import re

from hypothesis import given
from hypothesis import strategies as st

from memtrove.clients import jsonc

texts = st.sampled_from(["a", "b", "c", "//", "/*", '",]', "\\", "é"])
values = st.recursive(
    st.none() | st.integers(0, 2) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
documents = st.dictionaries(texts, values, max_size=3)


@given(documents, documents, st.sampled_from([None, 2, "\t"]), st.booleans(), st.booleans())
def test_any_value_can_be_changed_into_any_other(old, new, indent, comments, trailing_commas):
    text = json.dumps(old, indent=indent)
    if trailing_commas:
        text = re.sub(r"(?<![,\[{])(?=\n\s*[]}])", ",", text)
    if comments:
        text = text.replace("\n", ' // "why", }\n')
    assert jsonc.loads(text) == old
    assert jsonc.loads(jsonc.changed(text, new), trailing_commas=trailing_commas) == new

"""The guides whose examples learn from the corpus, which takes too long for every run."""

import pytest

from tests.manual import ON_THE_CORPUS, check, name_of


@pytest.mark.parametrize("page", ON_THE_CORPUS, ids=name_of)
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    check(page, tmp_path)

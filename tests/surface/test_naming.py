import pytest

from truetwin.surface.naming import distinct_names, sibling_parameter_name, tool_name


@pytest.mark.parametrize(
    ("path", "parameters", "name"),
    [
        pytest.param("apis/v2beta/namespaces/default/pods", {}, "get_pods", id="filler words go"),
        pytest.param("api/videos", {}, "get_videos", id="a word in v is no version"),
        pytest.param("boards/uid/x", {2: "uid"}, "get_boards_by_uid", id="uid goes before a parameter"),
        pytest.param("boards/uid/x", {}, "get_boards_uid_x", id="uid stays before a literal"),
        pytest.param("drug/label.json", {}, "get_drug_label", id="a dotted literal is cut"),
        pytest.param("a/1/B--c/2", {3: "id_2", 1: "id"}, "get_a_b_c_by_id_id_2", id="parameters follow one by"),
        pytest.param("x" * 70, {}, "get_" + "x" * 56, id="sixty characters at most"),
    ],
)
def test_tool_name(path: str, parameters: dict[int, str], name: str) -> None:
    assert tool_name("GET", path.split("/"), parameters) == name


@pytest.mark.parametrize(
    ("previous", "name"),
    [("categories", "category_id"), ("Tag-Sets", "tag_set_id"), ("access", "access_id"), ("-", "id"), (None, "id")],
)
def test_sibling_parameter_name(previous: str | None, name: str) -> None:
    assert sibling_parameter_name(previous) == name


def test_a_suffix_skips_names_that_are_taken() -> None:
    assert distinct_names(["id", "id_2", "id", "id"]) == ["id", "id_2", "id_3", "id_4"]


def test_a_name_is_cut_to_fit_its_suffix() -> None:
    assert distinct_names(["abcde", "abcde"], 5) == ["abcde", "abc_2"]

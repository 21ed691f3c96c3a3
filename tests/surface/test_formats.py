import pytest

from truetwin.surface.formats import format_rule_of, is_opaque_token


@pytest.mark.parametrize(
    ("segment", "rule"),
    [
        pytest.param("007", "numeric", id="digits"),
        pytest.param("\u0663", None, id="a digit outside ASCII"),
        pytest.param("7\n", None, id="digits and a newline"),
        pytest.param("", None, id="empty"),
        pytest.param("123E4567-e89b-02d3-a456-426614174000", "uuid", id="a uuid of any version and case"),
        pytest.param("123e4567-e89b-12d3-a456-42661417400", None, id="a short uuid"),
        pytest.param("aF" * 16, "hex", id="32 hex digits"),
        pytest.param("a" * 31, None, id="31 hex digits"),
        pytest.param("1" * 32, "numeric", id="the first format wins"),
        pytest.param("2024-02-29", "iso-date", id="a leap day"),
        pytest.param("2023-02-29", None, id="a day that never was"),
    ],
)
def test_format_rule(segment: str, rule: str | None) -> None:
    assert format_rule_of(segment) == rule


@pytest.mark.parametrize(
    ("segment", "opaque"),
    [
        pytest.param("abcdefghijk1", True, id="twelve letters and digits"),
        pytest.param("abcdefghij1", False, id="eleven"),
        pytest.param("notifications", False, id="letters only"),
        pytest.param("123456789012", False, id="digits only"),
        pytest.param("Abcdefghijk1", False, id="upper case"),
        pytest.param("v1alpha1beta2", False, id="a version"),
    ],
)
def test_opaque_token(segment: str, opaque: bool) -> None:
    assert is_opaque_token(segment) is opaque

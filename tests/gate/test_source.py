"""A Python candidate's files, and its mutants."""

import ast
from pathlib import Path

import pytest

from truetwin.adapters.source_files import environment_files
from truetwin.errors import InputError
from truetwin.gate.candidates import PythonCandidate
from truetwin.gate.source_mutants import source_mutants


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return {name: tmp_path / name for name in files}

    return write


@pytest.mark.parametrize(
    ("module", "taken", "left"),
    [
        ("app", {"app.py": "raise SystemExit"}, ["other.py", "seed.json"]),
        ("app", {"app.py": "import json, one", "one.py": "def f():\n import two", "two.py": "import app"}, ["x.py"]),
        ("app", {"app.py": "from pkg.a import b", "pkg/__init__.py": "", "pkg/seed.json": ""}, []),
        ("app", {"app.py": "import truetwin"}, ["truetwin/__init__.py"]),
        ("app", {"app.py": "import other\ndef ("}, ["other.py"]),
        ("pkg.a.b", {"pkg/__init__.py": "1 / 0", "pkg/a/b.py": "", "pkg/c.py": "import d", "d.py": ""}, ["e.py"]),
        ("pkg", {"pkg/__init__.py": ""}, ["pkg.py", "pkg/.env", "pkg/.git/x", "pkg/__pycache__/x.pyc"]),
        ("ns.app", {"ns/app.py": "from . import a\nimport ns.b", "ns/a.py": "", "ns/b.py": ""}, ["ns/c.py", "a.py"]),
        ("ns.pkg.app", {"ns/pkg/__init__.py": "", "ns/pkg/app.py": "from ..a import x", "ns/a.py": ""}, ["ns/b.py"]),
    ],
)
def test_the_files_of_a_candidate(write, module, taken, left):
    write(dict.fromkeys(left, ""))
    expected = sorted(write(taken).items())
    assert list(environment_files(f"{module}:create").items()) == expected


def test_an_installed_candidate_leaves_out_the_libraries_beside_it(write, monkeypatch):
    write({"site-packages/app.py": "import library", "site-packages/library.py": ""})
    monkeypatch.syspath_prepend("site-packages")
    assert list(environment_files("app:create")) == ["app.py"]


@pytest.mark.parametrize("name", ["absent:x", "pkg.absent:x", "ns:x", "pkg", ":x", ".pkg:x", "sys:x"])
def test_a_candidate_that_is_not_found(write, name):
    write({"pkg/__init__.py": "", "ns/app.py": ""})
    with pytest.raises(InputError):
        environment_files(name)


@pytest.mark.parametrize(
    ("source", "mutated"),
    [
        ("a < b", ["a >= b", "a <= b"]),
        ("a == b", ["a != b"]),
        ("a is not b in c", ["a is b in c", "a is not b not in c"]),
        ("a + b", ["a - b"]),
        ("a -= 1", ["a += 1"]),
        ("f'{a + 1}'", ["f'{a - 1}'"]),
        ("-a * b", []),
        ("a + '/' + b; str(a) + b; f'{a}' + b; a += '%s' % b", []),
        ("a = ''\ndef f(b: str): a + c; b + c", []),
        ("a = ''\ndef f(a): a + c", ["a = ''\ndef f(a): a - c"]),
        ("[x for x in y if a if b]", ["[x for x in y if b]", "[x for x in y if a]"]),
        ("filter(f, y)", ["iter(y)"]),
        ("rows.filter(f, y); a if b else c", []),
        ("def f(): return sorted(a)", ["def f(): return []"]),
        ("def f(): a = []; return 200, a[1:]", ["def f(): a = []; return 200, []"]),
        ("def f() -> list[int]: return g()", ["def f() -> list[int]: return []"]),
        ("def f(): return []\ndef g(): return a", []),
        ("def f(): {'a': 'b', 1: 2, **c}", ["def f(): {'a_renamed': 'b', 1: 2, **c}"]),
        ("def f(): x['a'].get('b')", ["def f(): x['a'].get('b_renamed')", "def f(): x['a_renamed'].get('b')"]),
        ("SEED = {'a': x['b']}\n@app.get('/')\ndef f(): pass", []),
        ("def f(a: Literal['a']) -> T[1 + 1]:\n 'a < b'\n b: Literal['b']", []),
        ("raise Error(a + 1)", []),
        ("if __name__ == '__main__': a + 1\nelse: b + 1", ["if __name__ == '__main__': a + 1\nelse: b - 1"]),
    ],
)
def test_the_operators(write, source, mutated):
    mutants = source_mutants(write({"app.py": source}))
    assert [mutant.source().strip() for mutant in mutants] == [ast.unparse(ast.parse(text)) for text in mutated]


def test_a_mutant_says_where_and_what(write):
    files = write({"pkg/app.py": "class A:\n def f(self):\n  return a < b", "pkg/a.py": "1 + 1", "pkg/a.txt": "("})
    mutants = source_mutants(files)
    assert mutants == source_mutants(dict(reversed(files.items())))
    assert [(it.place, it.function, it.operator, it.change) for it in mutants] == [
        ("pkg/a.py:1", "<module>", "swap-sign", "`1 + 1` became `1 - 1`"),
        ("pkg/app.py:3", "A.f", "negate-comparison", "`a < b` became `a >= b`"),
        ("pkg/app.py:3", "A.f", "nudge-comparison", "`a < b` became `a <= b`"),
    ]
    assert mutants[-1].path == files["pkg/app.py"]


@pytest.mark.parametrize(
    ("name", "count"), [("p/test_a.py", 0), ("a_test.py", 0), ("p/tests/a.py", 0), ("conftest.py", 0), ("latest.py", 1)]
)
def test_tests_have_no_sites(write, name, count):
    assert len(source_mutants(write({name: "1 + 1"}))) == count


@pytest.mark.parametrize("data", ["# coding: latin-1\n'é' == a".encode("latin-1"), "'é' == a".encode("utf-8-sig")])
def test_encodings_are_honoured(write, data):
    assert [mutant.source() for mutant in source_mutants(write({"app.py": data}))] == ["'é' != a\n"]


@pytest.mark.parametrize("data", [b"def (", b"'\xe9'", b"a\0", b"# coding: none\n"])
def test_a_file_that_does_not_parse_is_named(write, data):
    with pytest.raises(SyntaxError, match=r"pkg/app\.py"):
        source_mutants(write({"pkg/app.py": data}))


def test_a_candidate_among_tests_is_mutated_with_what_it_imports(write):
    write(
        {
            "p/__init__.py": "",
            "p/tests/fake.py": "from . import data\n1 + 1",
            "p/tests/data.py": "1 + 1",
            "p/tests/test_a.py": "1 + 1",
        }
    )
    places = [it.description.partition(":")[0] for it in PythonCandidate("p.tests.fake:create", 1, 1).mutants()]
    assert places == ["p/tests/data.py", "p/tests/fake.py"]

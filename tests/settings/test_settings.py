import pytest

from pytest_ragcheck.core.description import Branch
from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.settings.files import read_settings
from pytest_ragcheck.settings.options import parse_assignment, parse_named, parse_sweep
from pytest_ragcheck.settings.values import Settings


@pytest.fixture
def read(tmp_path):
    def read(text):
        (path := tmp_path / "ragcheck.toml").write_text(text)
        return read_settings(path)

    return read


def test_paths_are_relative_to_the_file_and_keys_have_any_case(read, tmp_path):
    settings = read('Corpus = "data/c.jsonl"\nterms = "t.jsonl"\nK = 3\n[Options]\ntopN = 1\n')
    assert (settings.corpus, settings.terms) == (tmp_path / "data/c.jsonl", (tmp_path / "t.jsonl",))
    assert (settings.k, settings.options) == (3, {"topN": 1})


@pytest.mark.parametrize(
    ("text", "code", "evidence"),
    [
        ("gate = []", "unknown_name", ":2: .*'gate'.*'gates'"),
        ("k = 0", "bad_value", ":2: k .*1 or more"),
        ("corpus = c.jsonl", "bad_format", ":2: .*TOML"),
        ("[options]\ngates = []", "unknown_name", ":3: gates .*move it above"),
        ("[health]\ngates = []", "unknown_name", ":3: .*'gates' in .health.; move it above"),
        ('[leakage]\nallow = [{term = "x"}]', "bad_value", ":3: .*reason ="),
        ('[leakage]\nallow = ["x"]', "bad_value", ":3: .*reason ="),
        ("[tolerance]\ndrop = 2", "bad_value", "drop = 2 "),
        ('run = "a"\nretriever = "b:c"', "conflict", ":2: run and retriever"),
    ],
)
def test_bad_settings(read, text, code, evidence):
    with pytest.raises(InputError, match=evidence) as raised:
        read(f"# gate, k\n{text}\n")
    assert raised.value.code == code


def test_flag_values_are_toml_or_else_text():
    values = [parse_assignment(f"x={text}")[1] for text in ("1", "0.5", "true", "rrf", '"1"', "[1, 2]", "a=b", "007")]
    assert values == [1, 0.5, True, "rrf", "1", [1, 2], "a=b", "007"]
    assert parse_named('both:a=[1,2],b="x,y"') == ("both", {"a": [1, 2], "b": "x,y"})
    assert parse_sweep("k=5,10") == ("k", (5, 10))


@pytest.mark.parametrize(
    ("table", "branch"),
    [
        ('{ kind = "fts", set = { engine = "x" } }', Branch({"engine": "x"}, "fts")),
        ('{ kind = "title" }', Branch({"kind": "title"})),
        ('{ kind = "title", set = "faq" }', Branch({"kind": "title", "set": "faq"})),
    ],
)
def test_a_branch_states_its_kind_only_beside_set(tmp_path, table, branch):
    (tmp_path / "ragcheck.toml").write_text(f"[branches]\nfirst = {table}")
    assert read_settings(tmp_path / "ragcheck.toml").branches == {"first": branch}


def test_an_unknown_kind_is_an_error(tmp_path):
    (tmp_path / "ragcheck.toml").write_text('[branches]\nfirst = { kind = "vectors", set = {} }')
    with pytest.raises(InputError, match=r"ragcheck.toml:1: .*did you mean 'vector'"):
        read_settings(tmp_path / "ragcheck.toml")


def test_new_options_for_a_branch_keep_its_kind():
    settings = Settings(branches={"first": Branch({"engine": "x"}, "fts")})
    assert settings.overlaid(branches={"first": Branch({"engine": "y"})}).branches["first"].kind == "fts"

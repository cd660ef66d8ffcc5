"""Wherever a p-value is corrected, the output says so."""

from pytest_ragcheck import evaluate
from pytest_ragcheck.tools.main import main

CASES = [{"id": f"q{n}", "query": str(n), "gold": "a"} for n in range(20)]


def search(query, k, worse=False):
    """With `worse`, eight cases lose their gold and one finds it, which gives p = 0.039."""
    if worse:
        found = int(query) >= 8
    else:
        found = query != "19"
    return ["a"] if found else ["x"]


def shown(capsys, *arguments):
    main(list(map(str, arguments)))
    return " ".join(capsys.readouterr().out.split())


def test_compare_shows_p_alone_and_corrected(tmp_path, capsys):
    evaluate(CASES, search).write(tmp_path / "a.json")
    evaluate(CASES, search, options={"worse": True}).write(tmp_path / "b.json")
    text = shown(capsys, "compare", tmp_path / "a.json", tmp_path / "b.json")
    assert "95% interval p corrected p" in text
    assert "R@10 0.950 0.600 -0.350 -0.582 to -0.054 0.039 0.2 " in text
    assert "corrected p allows for the 5 measures of this table (Holm's method)" in text
    assert "significant alone, but among 5 comparisons it may be chance" in text


def test_variant_tables_say_what_p_is_corrected_over(tmp_path, capsys):
    report = evaluate(CASES, search, ablations={"worse": {"set": {"worse": True}}}, sweeps={"k": [5]})
    for name in ("r.json", "r.md", "r.html"):
        report.write(tmp_path / name)
    terminal = shown(capsys, "report", "-v", tmp_path / "r.json")
    assert "-0.582 to -0.054 0.039 0.078" in terminal
    for text in (terminal, (tmp_path / "r.md").read_text(), (tmp_path / "r.html").read_text()):
        assert text.count("corrected p allows for the 2 variants run on") == 2
        assert text.count("worse: significant alone") == 1


def test_one_variant_has_no_correction(tmp_path, capsys):
    path = tmp_path / "r.json"
    evaluate(CASES, search, ablations={"worse": {"set": {"worse": True}}}).write(path)
    text = shown(capsys, "report", "-v", path)
    assert "corrected" not in text
    assert "go by p" not in text

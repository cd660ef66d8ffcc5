import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_package():
    # An editable install finds a package that is not listed, so no other quick test would notice.
    setuptools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = set()
    for name, folder in setuptools["package-dir"].items():
        for marker in (ROOT / folder).rglob("__init__.py"):
            found.add(".".join([name, *marker.parent.relative_to(ROOT / folder).parts]))
    assert set(setuptools["packages"]) == found

"""Where the cache lives."""

import ntpath
import sys
from pathlib import Path

import pytest

from pytest_ragcheck.core.files import cache_dir, relative_path

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="each platform has its own cache folder")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.delenv("RAGCHECK_CACHE", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    return tmp_path


@pytest.mark.parametrize("chosen", ["mine", "~/mine"])
def test_ragcheck_cache_comes_first_and_is_made_absolute(home, monkeypatch, chosen):
    monkeypatch.chdir(home)
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "xdg"))
    monkeypatch.setenv("RAGCHECK_CACHE", chosen)
    assert cache_dir() == home / "mine"


@on_linux
def test_the_default_is_under_the_home_folder_and_is_not_created(home):
    assert cache_dir() == home / ".cache" / "pytest-ragcheck"
    assert not cache_dir().exists()


@on_linux
def test_xdg_cache_home_moves_the_default(home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "xdg"))
    assert cache_dir() == home / "xdg" / "pytest-ragcheck"


@on_linux
def test_an_empty_ragcheck_cache_is_ignored(home, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", "")
    assert cache_dir() == home / ".cache" / "pytest-ragcheck"


def test_a_path_on_another_drive_is_written_whole(monkeypatch):
    assert relative_path(Path("/data/docs"), Path("/data/rag")) == "../docs"
    monkeypatch.setattr("os.path.relpath", lambda path, folder: ntpath.relpath(f"D:{path}", f"C:{folder}"))
    assert relative_path(Path("/data/docs"), Path("/data/rag")) == "/data/docs"

import shlex
import sys

import pytest

from protox_lib import ProtoxError
from protox_lib.runtime import extras


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "PYPROJECT", tmp_path / "pyproject.toml")
    extras.PYPROJECT.write_text("""
        [project]
        name = "protox-lib"
        [project.optional-dependencies]
        here = ["numpy>=2", "otter-grader", "pytest-xdist"]
        old = ["numpy>=1000", "pytest"]
        absent = ["numpy", "no-such-package[part]>=1"]
        later = ["no-such-package; python_version >= '3.99'"]
    """)


def test_an_extra_is_installed_only_if_each_package_is_here_and_new_enough():
    names = "here", "old", "absent", "later"
    assert [name for name in names if extras.installed(name)] == ["here"]
    with pytest.raises(ProtoxError, match="no extra called 'maria'"):
        extras.installed("maria")


def test_the_command_installs_the_extras_packages_for_this_python(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    cause, command = str(extras.missing_extra("absent", "This")).split(" Run: ")
    assert cause == "This needs protox-lib's 'absent' extra."
    assert shlex.split(command) == [
        *("/my env/python", "-m", "pip", "install", "numpy", "no-such-package[part]>=1")
    ]


def test_a_python_that_is_too_old_is_not_told_to_install():
    message = str(extras.missing_extra("later", "This"))
    assert "needs Python 3.99 or later" in message and sys.executable not in message

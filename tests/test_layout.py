import ast
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import protox_lib

ROOT = Path(protox_lib.__file__).parent
CORE = [
    *("runtime", "games", "demos", "agents", "evaluation", "encoders", "probing"),
    *("protox", "baselines", "explain"),
]
AROUND = ["importers", "questions", "viz", "pipeline", "studies", "exercises"]
LAYERS = [*CORE, *AROUND, "api", "commands", "cli", "__init__"]


def python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def test_each_folder_imports_only_from_those_above_it():
    for path in ROOT.rglob("*.py"):
        layer = LAYERS.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("protox_lib."):
                assert LAYERS.index(node.module.split(".")[1]) <= layer, f"{path}: {node.module}"


def test_the_core_works_with_everything_around_it_gone():
    files = [path.relative_to(ROOT.parent) for name in CORE for path in (ROOT / name).rglob("*.py")]
    modules = [".".join(path.with_suffix("").parts) for path in files if path.stem != "__init__"]
    gone = {f"protox_lib.{name}": None for name in LAYERS[len(CORE) :]}
    python(f"import sys; sys.modules.update({gone}); import {', '.join(modules)}")


@pytest.mark.parametrize("folder", CORE + AROUND)
def test_a_folder_gives_each_name_that_it_lists_and_no_file_hides_one(folder):
    package = import_module(f"protox_lib.{folder}")
    assert not {path.stem for path in (ROOT / folder).iterdir()} & set(package.__all__)
    assert [name for name in package.__all__ if getattr(package, name) is None] == []


def test_every_name_that_the_docs_show_comes_from_a_folder():
    top = ROOT.parent
    texts = [path.read_text() for path in (top / "README.md", *top.glob("book/**/*.md"))]
    for path in top.glob("book/**/*.ipynb"):
        texts += ["".join(cell["source"]) for cell in json.loads(path.read_text())["cells"]]
    text = "\n".join(texts)
    names = re.findall(r"(?:auto\w+:: |`)(protox_lib(?:\.\w+)*)\.(\w+)", text)
    for module, listed in re.findall(r"^ *from (protox_lib\S*) import (\([^)]*\)|.+)", text, re.M):
        names += [(module, name) for name in re.findall(r"\w+", re.sub(" as \\w+", "", listed))]
    for module, name in names:
        assert module.count(".") <= 1 and hasattr(import_module(module), name), (module, name)


def test_the_folders_and_the_help_load_no_heavy_library():
    folders = ", ".join(f"protox_lib.{name}" for name in [*CORE, *AROUND, "cli"])
    python(f"import sys, {folders}; assert not {{'torch', 'cv2'}} & set(sys.modules)")

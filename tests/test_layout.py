import ast
import subprocess
import sys
from pathlib import Path

import protox_lib

LAYERS = [
    *(
        "runtime",
        "games",
        "demos",
        "agents",
        "evaluation",
        "encoders",
        "probing",
        "protox",
        "baselines",
    ),
    *("explain", "viz", "studies", "exercises", "api", "commands", "cli", "__init__"),
]


def test_each_folder_imports_only_from_those_above_it():
    root = Path(protox_lib.__file__).parent
    for path in root.rglob("*.py"):
        layer = LAYERS.index(path.relative_to(root).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("protox_lib."):
                assert LAYERS.index(node.module.split(".")[1]) <= layer, f"{path}: {node.module}"


def test_the_package_and_its_help_load_no_heavy_library():
    code = "import sys, protox_lib.cli; sys.exit(bool({'torch', 'cv2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

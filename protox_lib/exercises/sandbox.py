"""Run Python that we do not trust, inside bubblewrap."""

import contextlib
import os
import site
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

import psutil

PREFIXES = ["/", "/usr", sys.base_prefix, sys.prefix]
# Not a whole prefix: it may be the marker's project, or ~/.local.
PARTS = ["bin", "lib", "lib64", "pyvenv.cfg", "share/jupyter/kernels"]
SYSTEM = ["/usr/share", "/etc/alternatives", "/etc/hosts", "/etc/ld.so.cache"]
PACKAGES = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
INHERITED = ["LD_LIBRARY_PATH", "OMP_NUM_THREADS", "SYSTEMROOT"]


def bubblewrap(bwrap: str, private: Sequence[Path]) -> list[str]:
    """The start of a command that can read Python and its packages, but no ``private`` folder.

    It cannot read an installed protox-lib either, which carries the book and its solutions.
    """
    prefixes = [*PREFIXES, str(Path(sys.executable).resolve().parents[1])]
    shown = [*(Path(p, part) for p in prefixes for part in PARTS), *map(Path, SYSTEM + PACKAGES)]
    copies = [Path(path, "protox_lib") for path in PACKAGES + site.getsitepackages(prefixes)]
    hidden = {path.resolve() for path in (*private, *copies) if path.is_dir()}
    mounts = {path: ["--ro-bind", str(path), str(path)] for path in shown if path.exists()}
    for path in list(mounts):  # a link, such as lib64, shows a folder under a second name
        for inside in (folder for folder in hidden if folder.is_relative_to(path.resolve())):
            place = path / inside.relative_to(path.resolve())
            mounts[place] = ["--tmpfs", str(place)]
    for script in (path for prefix in prefixes for path in Path(prefix).glob("bin/activate*")):
        if not script.is_symlink():  # people add their tokens to these scripts
            mounts[script] = ["--ro-bind", os.devnull, str(script)]
    command = [bwrap, "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session"]
    command += ["--die-with-parent", "--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc"]
    return command + [word for path in sorted(mounts) for word in mounts[path]]


def run_python(
    code: str, files: Mapping[str, bytes], sandbox: Sequence[str], seconds: float
) -> tuple[bool, str]:
    """Run ``code`` in a scratch folder that holds ``files``, with a clean environment.

    ``sandbox`` is from ``bubblewrap``, or empty for none. When the time is up, every process is
    killed and ``psutil.TimeoutExpired`` is raised.

    Returns:
        Whether it succeeded, and the last line of its output or else of its errors.
    """
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        TemporaryFile() as output,
        TemporaryFile() as errors,
    ):
        # The sandbox has its own folder, in memory, so the code leaves no file or link for us.
        scratch = ["--tmpfs", folder, "--chdir", folder]
        for name, content in files.items():
            (path := Path(folder, name)).write_bytes(content)
            scratch += ["--ro-bind", str(path), str(path)]
        start = [*sandbox, *scratch, "--remount-ro", "/"] if sandbox else []
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        environment |= dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR"], folder)
        environment |= {"JUPYTER_PREFER_ENV_PATH": "1", "PYTHONPATH": os.pathsep.join(PACKAGES)}
        environment |= {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath])}
        process = psutil.Popen(
            [*start, sys.executable, "-c", code],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )
        try:
            succeeded = process.wait(seconds) == 0
        finally:
            if process.is_running():
                for each in [process, *process.children(recursive=True)]:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        each.kill()
                process.wait()
        return succeeded, _last_line(output if succeeded else errors)


def _last_line(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 1000))
    return file.read(1000).decode(errors="replace").strip().rpartition("\n")[2]

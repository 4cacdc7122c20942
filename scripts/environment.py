"""Builds a virtual environment from a lock file, or renews the lock files. Needs only Python."""

import argparse
import os
import platform
import shlex
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
ZIG = "ziglang==0.16.0"


class Line(NamedTuple):
    python: str
    glibc: tuple


# Newest first, each on the newest Python that it runs on. After 1.16, the wheels of TFDV and
# ML Metadata need glibc 2.39.
LINES = {"1.21": Line("3.13", (2, 39)), "1.16": Line("3.10", (2, 28))}


def newest_line() -> str:
    library, version = platform.libc_ver()
    if library == "glibc" and platform.machine() == "x86_64":
        for name, line in LINES.items():
            if tuple(map(int, version.split(".")[:2])) >= line.glibc:
                return name
    sys.exit("TFX needs x86-64 Linux with glibc. Here, `pip install .` gives convert and input_fn.")


def find_uv() -> str:
    own = TOOLS / "bin" / "uv"
    if shutil.which("uv"):
        return "uv"
    if not own.exists():
        pip = [sys.executable, "-m", "pip"]
        if subprocess.run([*pip, "--version"], capture_output=True).returncode:
            if subprocess.run([sys.executable, "-m", "venv", TOOLS / "pip"]).returncode:
                sys.exit("This Python has neither pip nor venv. Install one of them, or uv.")
            pip[0] = str(TOOLS / "pip" / "bin" / "python")
        quietly = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore"}
        subprocess.run([*pip, "install", "-q", "--target", TOOLS, "uv"], check=True, env=quietly)
    return str(own)


def uv(*arguments: object, **variables: str) -> None:
    environment = {**os.environ, **variables}
    # uv trusts only its own certificates unless it is told of the system's.
    if bundle := ssl.get_default_verify_paths().cafile:
        environment.setdefault("SSL_CERT_FILE", bundle)
    # It downloads a missing Python, but prefers one on the PATH, where pyenv shows only one.
    pyenv = Path(environment.get("PYENV_ROOT", Path.home() / ".pyenv"))
    patterns = [f"versions/{line.python}.*/bin" for line in LINES.values()]
    folders = [str(folder) for pattern in patterns for folder in sorted(pyenv.glob(pattern))]
    environment["PATH"] = os.pathsep.join([*folders, environment.get("PATH", "")])
    command = [find_uv(), *map(str, arguments), "--quiet"]
    if status := subprocess.run(command, cwd=ROOT, env=environment).returncode:
        sys.exit(status)


def target(name: str) -> list:
    return ["--python-platform", "x86_64-manylinux_{}_{}".format(*LINES[name].glibc)]


def has_headers(folder: Path) -> bool:
    query = [folder / "bin" / "python", "-c", "import sysconfig as s; print(s.get_path('include'))"]
    return Path(subprocess.check_output(query, text=True).strip(), "Python.h").exists()


def compiler_variables(folder: Path) -> dict:
    """Without g++, Zig's compiler serves: it installs as a Python package."""
    if shutil.which("g++"):
        return {}
    uv("pip", "install", "--python", folder, "--target", TOOLS, ZIG)
    compiler = shlex.join([str(TOOLS / "ziglang" / "zig"), "c++"])
    linker = f"{compiler} -shared"
    return {"CC": compiler, "CXX": compiler, "LDSHARED": linker, "LDCXXSHARED": linker}


def install(name: str, folder: Path) -> None:
    """TFDV needs a pyfarmhash that has no wheel, and so Python's headers and a C++ compiler."""
    print(f"Installing TFX {name} on Python {LINES[name].python} into {folder}", flush=True)
    create = ("venv", "--clear", "--python", LINES[name].python, folder)
    uv(*create)
    if not has_headers(folder):
        uv(*create, "--managed-python")
    # Without bytecode, each import of TFX takes 25 s rather than 10.
    os.environ.setdefault("UV_COMPILE_BYTECODE", "1")
    packages = ["-r", f"requirements/tfx-{name}.txt", "-e", "."]
    uv(
        "pip",
        "install",
        "--python",
        folder,
        "--no-deps",
        *target(name),
        *packages,
        **compiler_variables(folder),
    )
    (folder / "tfx-line").write_text(name)


def lock(name: str) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as constraint:
        print(f"tfx=={name}.*", file=constraint, flush=True)
        uv(
            *("pip", "compile", "pyproject.toml", "--extra", "tfx", "--group", "dev", "--upgrade"),
            *(
                "--constraint",
                constraint.name,
                "--python-version",
                LINES[name].python,
                *target(name),
            ),
            *("--no-header", "--no-annotate", "--output-file", f"requirements/tfx-{name}.txt"),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("install", "lock"))
    parser.add_argument("--line", choices=LINES, help="default: the newest that this system runs")
    parser.add_argument("--venv", type=Path, default=ROOT / ".venv")
    args = parser.parse_args()
    if args.action == "install":
        install(args.line or newest_line(), args.venv.resolve())
    else:
        for name in [args.line] if args.line else LINES:
            lock(name)


if __name__ == "__main__":
    main()

"""Try the last commit on other systems, from Linux on x86: Windows under Wine, and emulated ARM.

    python benchmarks/systems.py wine|arm FOLDER [PYTEST OPTIONS...]

FOLDER gets a clone and that system's Python, and a second run uses them again. They show results,
not speed. Both need `micromamba`, and from Debian:

    wine  wine wine64 gcc-mingw-w64-x86-64-win32
    arm   qemu-user-static libc6-arm64-cross
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from bounds import run, update_clone

PYTHON = "3.11"
# Wine 8 lacks this library, which wheels that are built with Rust import.
BCRYPT_PRIMITIVES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
"""
ON_ARM = ("tests/evoman/test_traces.py", "tests/systems/test_learning.py")


def program(name):
    if not (found := shutil.which(name, path=f"{os.environ['PATH']}:/usr/lib/wine")):
        sys.exit(f"{name} is not installed. --help lists what is needed.")
    return found


def foreign_python(prefix, platform):
    if not prefix.exists():
        create = (program("micromamba"), "create", "--yes", "--quiet", "--prefix", prefix)
        run(*create, "--platform", platform, "--channel", "conda-forge", f"python={PYTHON}")
    return prefix


def pinned_pytest(clone):
    return re.search(r"(?m)^pytest==.*", (clone / "requirements" / "test.txt").read_text())[0]


def under_wine(folder, clone, options):
    """Run the README's command for Windows, and then tests/systems in the .venv that it made."""
    python = foreign_python(folder / "python", "win-64")
    compiler = program("x86_64-w64-mingw32-gcc")
    library = ("-shared", "-o", python / "bcryptprimitives.dll", "-ladvapi32")
    run(compiler, "-x", "c", "-", *library, input=BCRYPT_PRIMITIVES, text=True)
    settings = {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",
        "WINEPATH": f"Z:{python};Z:{python}/Library/bin".replace("/", "\\"),
    }

    def wine(*words):
        """Windows's Python cannot use a terminal or a file of Linux's as a stream, only a pipe."""
        with subprocess.Popen(
            [program("wine64"), *map(str, words)],
            cwd=clone,
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            while printed := process.stdout.read1():
                os.write(1, printed)
        if process.returncode:
            sys.exit(process.returncode)

    wine("winecfg", "-v", "win10")
    wine(python / "python.exe", "make.py", "demo")
    wine(".venv/Scripts/pip.exe", "install", "--quiet", pinned_pytest(clone))
    wine(".venv/Scripts/pytest.exe", "-v", *(options or ["tests/systems"]))


def on_arm(folder, clone, options):
    """The emulator runs one process and not its children, so these tests start none."""
    prefix = foreign_python(folder / "python", "linux-aarch64")
    if not (packages := folder / "packages").exists():
        platforms = [f"--platform=manylinux_2_{glibc}_aarch64" for glibc in range(17, 37)]
        pip = (sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:")
        wanted = ("--requirement", clone / "requirements" / "core.txt", pinned_pytest(clone))
        run(*pip, *platforms, "--python-version", PYTHON, "--target", packages, *wanted)
    settings = {"PYTHONPATH": f"{clone}/src:{packages}", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    emulator = (program("qemu-aarch64-static"), "-L", "/usr/aarch64-linux-gnu")
    emulator += ("-cpu", "neoverse-n1", "-E", ",".join(map("=".join, settings.items())))
    python = (*emulator, prefix / "bin" / "python", "-P")
    run(*python, "-c", "import platform; print(platform.machine())")
    tests = subprocess.run([*python, "-m", "pytest", "-v", *(options or ON_ARM)], cwd=clone)
    sys.exit(tests.returncode)


def main():
    systems = {"wine": under_wine, "arm": on_arm}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("system", choices=systems)
    parser.add_argument("folder", type=Path, help="A place outside the checkout.")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="For pytest: other tests.")
    given = parser.parse_args()
    folder = given.folder.absolute() / given.system
    update_clone(folder / "clone")
    systems[given.system](folder, folder / "clone", given.options)


if __name__ == "__main__":
    main()

"""Installs Ponkan under Wine, uses it as a student would, tests it, and uninstalls it."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import package
from environment import ROOT, install_system_packages, say

from windows import wine
from windows.tools import BUILD, install_wheels, need

INSTALLED = wine.PROFILE / "AppData" / "Local" / "Programs" / "Ponkan"
FILES = INSTALLED / "PonkanFiles"
PREFERENCES = wine.PROFILE / "AppData" / "Local" / "Ponkan"
SHORTCUT = wine.PROFILE / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Ponkan.lnk"
HOMEWORK = wine.PROFILE / "Documents" / "数据挖掘 作业"
# Longer than the texts that NSIS can hold.
LONG_PATH = ";".join(rf"C:\another program\{number}" for number in range(60))
TEST_LIBRARIES = "hypothesis lxml openpyxl pytest pytest-qt pytest-timeout xlwt"
# Those that touch files, processes and text, and the libraries that bring DLLs.
TESTS = """
    reading streams scoring/test_files.py learn/test_kernel_cache.py
    robustness/test_windows.py robustness/test_consent.py robustness/test_nothing_lost.py
    records/test_any_length.py modeling/test_other_models_agree.py
    fields/test_python.py scoring/test_drift.py desktop/window/test_on_windows.py
    desktop/window/test_main_job.py desktop/window/test_nothing_lost.py
"""


def try_installer() -> int:
    need(wine.PROGRAMS)
    install_system_packages()  # for a Chinese font
    setup = BUILD / "Ponkan-trial.exe"
    package.make_installer(setup, is_compressed=False)
    with screen():
        try:
            wine.set_up()
            install(setup)
            use_command()
            use_window(setup)
            run_tests()
            upgrade_and_uninstall(setup)
        finally:
            wine.stop()
    say("== windows ok")
    return 0


@contextmanager
def screen() -> Iterator[None]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
        try:
            yield
        finally:
            server.terminate()


def expect(is_so: object, what: str) -> None:
    if not is_so:
        sys.exit(f"Failed: {what}")
    say(f"ok: {what}")


def wait_for(is_so: Callable[[], object], what: str) -> None:
    started = time.monotonic()
    while not (found := is_so()) and time.monotonic() - started < 300:
        time.sleep(0.2)
    expect(found, f"{what} ({time.monotonic() - started:.1f} s)")


def user_path() -> str:
    listing = wine.wine("reg", "query", r"HKCU\Environment", "/v", "Path")
    return listing.partition("_SZ")[2].strip()


def install(setup: Path) -> None:
    wine.wine(setup, "/S")
    expect(SHORTCUT.exists(), "the Start menu has an entry")
    expect_kernels()


def expect_kernels() -> None:
    lacking = [
        name
        for source in (FILES / "Lib" / "site-packages" / "ponkan").rglob("*.py")
        for name in re.findall(r"@kernel\ndef (\w+)", source.read_text(encoding="utf-8"))
        if not any(source.parent.glob(f"__pycache__/{source.stem}.{name}-*.nbc"))
    ]
    expect(not lacking, f"every kernel is compiled {lacking or ''}")


def use_command() -> None:
    shutil.rmtree(HOMEWORK, ignore_errors=True)  # Documents outlasts the prefix
    HOMEWORK.mkdir(parents=True)
    rows = [f"{n % 60 + 18},{n * 37 % 90},{'否是'[n % 60 + n * 7 % 13 > 36]}" for n in range(400)]
    (HOMEWORK / "客户.csv").write_text("\n".join(["年龄,消费,流失", *rows]), encoding="gbk")

    def ponkan(line: str) -> str:
        return wine.wine("cmd", "/c", "ponkan", *line.split(), cwd=HOMEWORK)

    ponkan("new 客户.csv --target 流失 -o 流失.ponkan")
    expect("混淆矩阵" in ponkan("run 流失.ponkan"), "`ponkan run` prints a confusion matrix")
    ponkan("pack 流失.ponkan -o 打包.ponkanz")


def windows_named(title: str) -> list[str]:
    search = ["xdotool", "search", "--onlyvisible", "--name", title]
    return subprocess.run(search, capture_output=True, text=True).stdout.split()


def press(key: str) -> None:
    subprocess.run(["xdotool", "windowfocus", "--sync", *windows_named("流失.*Ponkan"), "key", key])


def use_window(setup: Path) -> None:
    # Windows merges the two, and Wine reads only the second.
    wine.wine("reg", "copy", r"HKCU\Software\Classes", r"HKLM\Software\Classes", "/s", "/f")
    wine.start("start", "流失.ponkan", cwd=HOMEWORK)
    wait_for(lambda: windows_named("流失.*Ponkan"), "a double-click opens the stream")
    press("F5")

    def is_saved_trained() -> bool:
        press("ctrl+s")
        return b'"network"' in (HOMEWORK / "流失.ponkan").read_bytes()

    wait_for(is_saved_trained, "Run trains the net, and Save keeps it")
    wine.wine(setup, "/S", status=2)
    expect((FILES / "Lib" / "os.py").exists(), "a running Ponkan is not upgraded")
    wine.restart()
    wine.start("start", "打包.ponkanz", cwd=HOMEWORK)
    wait_for(lambda: windows_named("打包.*Ponkan"), "a double-click opens a packed stream")
    wine.restart()


def run_tests() -> None:
    """In the installed Python, so that they show whatever the build left out."""
    install_wheels(FILES / "testing", *TEST_LIBRARIES.split())
    with next(FILES.glob("*._pth")).open("a") as paths:
        paths.write("testing\n")
    copy = wine.PROFILE / "project"
    shutil.copytree(ROOT / "tests", copy / "tests", dirs_exist_ok=True)
    shutil.copy(ROOT / "pyproject.toml", copy)
    tests = [f"tests/{name}" for name in TESTS.split()]
    pytest = [FILES / "python.exe", "-m", "pytest", "-q", "--tb=short", *tests]
    say(wine.wine(*pytest, cwd=copy))


def upgrade_and_uninstall(setup: Path) -> None:
    def users_files() -> dict[Path, bytes]:
        found = [*PREFERENCES.rglob("*"), *HOMEWORK.iterdir(), *INSTALLED.glob("*.ponkan")]
        return {path: path.read_bytes() for path in found if path.is_file()}

    shutil.copy(HOMEWORK / "流失.ponkan", INSTALLED)
    (FILES / "outdated.py").touch()
    before = users_files()
    wine.wine("reg", "add", r"HKCU\Environment", "/v", "Path", "/d", LONG_PATH, "/f")
    wine.wine(setup, "/S")
    expect(not (FILES / "outdated.py").exists(), "an upgrade removes the old version")
    expect(user_path().startswith(f"{LONG_PATH};"), "a long PATH is added to, and kept whole")
    wine.start(INSTALLED / "Uninstall Ponkan.exe", "/S")
    wait_for(lambda: not SHORTCUT.exists() and not FILES.exists(), "it uninstalls")
    expect(user_path() == LONG_PATH, "the PATH is as before")
    expect(users_files() == before, "streams and preferences are untouched")

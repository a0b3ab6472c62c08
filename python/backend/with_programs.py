"""Maturin's build backend, with the `ventus-emu` command and its OpenCL platform added to each wheel.

Maturin builds one artifact for a wheel. The other two go into the wheel's data, which pip installs where
`make install` would: the command in `bin`, and the platform in `lib/ventus-emu`.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec

import maturin

Arguments = ParamSpec("Arguments")

DATA = Path(maturin.get_config()["data"])
FOLDERS_OF_TARGETS = {"ventus-emu": "scripts", "ventus_opencl": "data/lib/ventus-emu"}

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


@contextmanager
def data_folder() -> Iterator[None]:
    """The folder lasts for one build, so that no wheel can get the programs of an earlier one."""
    DATA.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        shutil.rmtree(DATA)


def add_programs() -> None:
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    command += ["--package=ventus-emu", "--package=ventus-opencl"]
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines():
        message = json.loads(line)
        if message["reason"] == "compiler-artifact" and message["target"]["name"] in FOLDERS_OF_TARGETS:
            folder = DATA / FOLDERS_OF_TARGETS[message["target"]["name"]]
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(message["filenames"][0], folder)


def with_programs(hook: Callable[Arguments, str]) -> Callable[Arguments, str]:
    def build(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> str:
        add_programs()
        return hook(*arguments, **keywords)

    return data_folder()(build)


build_wheel = with_programs(maturin.build_wheel)
build_editable = with_programs(maturin.build_editable)
build_sdist = data_folder()(maturin.build_sdist)
prepare_metadata_for_build_wheel = data_folder()(maturin.prepare_metadata_for_build_wheel)
prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel

"""What the wheel installs, and the examples."""

import re
import subprocess
import sys
from importlib import metadata, resources

import ventus_emu


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_one_wheel_serves_every_python():
    assert "Tag: cp310-abi3-" in metadata.distribution("ventus-emu").read_text("WHEEL")
    assert ventus_emu.__version__ == metadata.version("ventus-emu")


def test_the_command_offers_the_platform(command, need):
    assert "Ventus" in subprocess.check_output([command, "exec", "--", need("clinfo"), "--list"], text=True)


def test_the_stubs_agree_with_the_module():
    assert (resources.files(ventus_emu) / "py.typed").is_file()
    checked = python("-m", "mypy.stubtest", "ventus_emu._native")
    assert checked.returncode == 0, checked.stdout


def test_everything_public_has_a_docstring():
    public = {name: getattr(ventus_emu, name) for name in ventus_emu.__all__ if not name.startswith("_")}
    for name, owner in list(public.items()):
        if isinstance(owner, type) and owner is not ventus_emu.Finding:
            public |= {f"{name}.{member}": value for member, value in vars(owner).items() if member[0] != "_"}
    assert [name for name, value in public.items() if not value.__doc__] == []


def test_the_manuals_code_runs(root, tmp_path):
    (tmp_path / "examples").symlink_to(root / "examples")
    for page in ["README.md", "docs/python.md"]:
        blocks = re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL)
        ran = python("-c", "\n".join(blocks))
        assert blocks
        assert ran.returncode == 0, ran.stderr


def test_tuning_finds_a_best_tile_and_plots(root, tmp_path):
    ran = python(root / "examples/python/tune_gemm.py", "plot.png")
    assert "best: tile" in ran.stdout, ran.stderr
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_inference_agrees_with_numpy(root):
    ran = python(root / "examples/python/inference.py")
    assert "agree with NumPy" in ran.stdout, ran.stderr
    assert ran.returncode == 0


def test_the_bench_passes_the_unit_and_catches_a_planted_fault(root, need, tmp_path, monkeypatch):
    need("iverilog")
    # Where this is set, cocotb's runner takes itself to be inside a test of pytest's.
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    folder = root / "examples/python/lockstep"
    right = python(folder / "bench.py")
    assert (right.returncode, "instructions agree" in right.stdout) == (0, True), right.stdout + right.stderr
    (tmp_path / "wrong.v").write_text((folder / "vector_alu.v").read_text().replace(">>>", ">>"))
    wrong = python(folder / "bench.py", tmp_path / "wrong.v")
    assert (wrong.returncode, "vsra.vv" in wrong.stdout) == (1, True), wrong.stdout + wrong.stderr

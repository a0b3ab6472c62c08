"""Profiles and sweeps, as tables and as pages."""

import html
import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest

import ventus_emu

SOURCE = """kernel void scatter(global int *out) {
    int i = get_global_id(0);
    out[i * 32] = i; // <b>"far apart"</b>
}
kernel void fill(global int *out) { out[get_global_id(0)] = 1; }"""


def report_of(command, *arguments):
    return json.loads(subprocess.check_output([command, *arguments, "--json=-"]))


def two_kernels(device):
    program, out = device.build(SOURCE), device.zeros(256 * 32, np.int32)
    return [program[name]((256,), (128,), out).cycles for name in ["scatter", "fill", "fill"]]


def test_profiling_changes_no_cycle_and_its_tables_add_up():
    device = ventus_emu.Device()
    with device.profile() as profile:
        cycles = two_kernels(device)
    assert cycles == two_kernels(ventus_emu.Device()) == list(pd.DataFrame(profile.launches).cycles)
    launches = pd.DataFrame(profile.launches).set_index("launch")
    for table in [profile.lines, profile.instructions]:
        sums = pd.DataFrame(table).groupby("launch")[["executed", "warp_cycles"]].sum()
        assert sums.to_numpy().tolist() == launches[["warp_instructions", "warp_cycles"]].to_numpy().tolist()
    assert pd.DataFrame(profile.stalls).warp_cycles.sum() == launches.warp_cycles.sum()


def test_a_launchs_profile_blames_its_line():
    out = np.zeros(256 * 32, np.int32)
    profile = ventus_emu.Device(mode="functional").build(SOURCE)["scatter"].profile((256,), None, out)
    assert out[::32].tolist() == list(range(256))
    assert ("uncoalesced-access", 3) in [(row["kind"], row["line"]) for row in profile.advice]
    assert [row["line"] for row in profile.lines if "far apart" in (row["text"] or "")] == [3]
    assert "<b>" not in profile.lines._repr_html_()


def test_a_profile_that_has_nothing_says_so():
    with ventus_emu.Device().profile() as profile:
        pass
    with pytest.raises(ventus_emu.InputError, match="no timed launch"):
        _ = profile.cycles
    with pytest.raises(ventus_emu.InputError, match="timed"), ventus_emu.Device(mode="functional").profile():
        pass


def test_a_jobs_profile_is_that_of_the_command(root, command):
    job = root / "examples/reduce.toml"
    ours, theirs = ventus_emu.profile(job, sms=1).json, report_of(command, "profile", job, "--set=sms=1")["launches"]
    assert [launch | {"host_seconds": 0} for launch in ours] == [launch | {"host_seconds": 0} for launch in theirs]


def test_a_jobs_sweep_is_that_of_the_command(root, command):
    job = root / "examples/reduce.toml"
    table = pd.DataFrame(ventus_emu.sweep(job, sms=range(1, 4), memory_latency=np.array([3, 100]), l1d_sets=32).table)
    report = report_of(command, "sweep", job, "--set=sms=1,2,3", "--set=memory_latency=3,100", "--set=l1d_sets=32")
    expected = [[it["set"]["sms"], it["set"]["memory_latency"], it["totals"]["cycles"]] for it in report["points"]]
    assert table[["sms", "memory_latency", "cycles"]].to_numpy().tolist() == expected


def test_a_function_is_swept_over_new_devices():
    table = ventus_emu.sweep(two_kernels, sms=[1, 2], memory_latency=50).table
    expected = [sum(two_kernels(ventus_emu.Device(sms=sms, memory_latency=50))) for sms in [1, 2]]
    assert [(row["cycles"], row["speedup"]) for row in table] == [(it, expected[0] / it) for it in expected]


def test_a_point_that_goes_wrong_has_no_figures():
    def work(device):
        sms = device.machine["sms"]
        device.build(SOURCE)["fill"]((256,), (256,), np.zeros(8 if sms == 3 else 256, np.int32))
        assert sms != 2, "wrong here"

    with pytest.warns(ventus_emu.Note, match="5 of 6 points"):
        table = ventus_emu.sweep(work, warps_per_sm=[8, 4], sms=[1, 2, 3]).table
    assert [row["status"] for row in table] == ["ok", "mismatch", "fault"] + ["refused"] * 3
    assert [row["cycles"] is None for row in table] == [False] + [True] * 5
    assert "wrong here" in table[1]["error"]


def test_a_mistake_in_the_function_is_not_taken_for_a_point():
    with pytest.raises(ZeroDivisionError):
        ventus_emu.sweep(lambda _: 1 / 0, sms=[1, 2])
    with pytest.raises(ventus_emu.InputError, match="take_report"):
        ventus_emu.sweep(lambda device: (two_kernels(device), device.take_report(), two_kernels(device)), sms=[1, 2])
    with pytest.raises(ventus_emu.InputError, match="launched nothing"):
        ventus_emu.sweep(lambda _: None, sms=[1, 2])


def test_a_page_never_replaces_a_source(root, tmp_path):
    sweep = ventus_emu.sweep(root / "examples/vecadd.toml", sms=[1, 2])
    (tmp_path / "kernel.cl").write_text(SOURCE)
    with pytest.raises(ventus_emu.InputError, match="overwrite"):
        sweep.save("kernel.cl")
    sweep.save("sweep.html")
    assert ((tmp_path / "kernel.cl").read_text(), (tmp_path / "sweep.html").read_text()) == (SOURCE, sweep.html)


def test_a_notebook_shows_the_page_in_a_frame_whose_links_stay_inside(need, tmp_path):
    device = ventus_emu.Device()
    with device.profile() as profile:
        two_kernels(device)
    # The frame is sealed off from the notebook, so a script that is added to the page has to tell what it shows.
    telling = """<script>addEventListener("load", () => parent.postMessage(
        [document.querySelector("nav a").href, document.querySelector("main").textContent].join(" "), "*"))</script>"""
    frame = profile._repr_html_().replace('"></iframe>', html.escape(telling) + '"></iframe>')
    listening = '<script>onmessage = (event) => document.body.textContent = "shown " + event.data</script>'
    (tmp_path / "notebook.html").write_text(listening + frame)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    flags += ["--disable-features=IsolateSandboxedIframes", "--virtual-time-budget=5000", f"--user-data-dir={tmp_path}"]
    dom = subprocess.check_output(
        [need("chromium"), *flags, (tmp_path / "notebook.html").as_uri()], text=True, stderr=subprocess.DEVNULL
    )
    assert re.search(r"shown about:srcdoc#.*scatter", dom, re.DOTALL)
    assert '&lt;b&gt;"far apart"' in dom

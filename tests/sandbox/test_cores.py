from pathlib import Path

import pytest

from nightlab.sandbox import cores


def first_version(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "350000 100000\n"}, 3),
        ("0::/a/b", {"a/cpu.max": "200000 100000\n", "a/b/cpu.max": "max 100000\n"}, 2),
        ("5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n0::/", first_version("cpu", "400000\n"), 4),
        ("4:cpu,cpuacct:/job", first_version("cpu", "-1\n") | first_version("cpu/job", "50000\n"), 1),
        ("4:cpu,cpuacct:/", first_version("cpu", "-1\n"), 64),
    ],
)
def test_a_cpu_quota_limits_the_cores(monkeypatch, membership, files, expected):
    for name, text in (files | {"membership": membership}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(cores, "CGROUPS", Path.cwd())
    monkeypatch.setattr(cores, "MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(64))
    assert cores.usable_cores() == expected

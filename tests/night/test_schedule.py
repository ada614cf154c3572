"""No real scheduler is touched: HOME is a scratch folder, and PATH holds only stand-ins."""

import plistlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from nightlab import InputError, NightlabError
from nightlab.api import nights
from tests.support.nights import write_config

ANALYZE = shutil.which("systemd-analyze")
AWKWARD = 'my "lab" 100%h $HOME & é'
# Each keeps a file in $ON for every job that is on.
STAND_INS = {
    "systemctl": """verb=$2; shift 2
        case $verb in
            is-enabled) test -e "$ON/$1";;
            enable) shift; for unit; do test -e "$HOME/.config/systemd/user/$unit" && : > "$ON/$unit" || exit 1; done;;
            disable) rm "$ON/$2";;
        esac""",
    "launchctl": """case $1 in
            print) name=${2##*/}; test -e "$ON/$name" || exit 113
                if test -e "$ON/$name.leaving"; then rm "$ON/$name" "$ON/$name.leaving"; fi;;
            bootstrap) name=${3##*/}; test ! -e "$ON/${name%.plist}" && cp "$3" "$ON/${name%.plist}";;
            bootout) : > "$ON/${2##*/}.leaving";;
        esac""",
    "schtasks.exe": """case $1 in
            /Query) cat "$ON/$3";;
            /Create) cp "${5#windows:}" "$ON/$3";;
            /Delete) rm "$ON/$3";;
        esac""",
    "wslpath": 'echo "windows:$2"',
}


def stand_in(name, body):
    Path("bin", name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n")
    Path("bin", name).chmod(0o755)


@pytest.fixture(autouse=True)
def _scratch_system(tmp_path, monkeypatch):
    for variable, folder in (("HOME", "home"), ("PATH", "bin"), ("ON", "on")):
        (tmp_path / folder).mkdir()
        monkeypatch.setenv(variable, str(tmp_path / folder))
    for variable in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "WSL_DISTRO_NAME"):
        monkeypatch.delenv(variable, raising=False)
    for name, body in STAND_INS.items():
        stand_in(name, body)


def system():
    """All that a scheduler can see."""
    folders = ("on", "home/.config/systemd", "home/Library")
    return {path: path.read_bytes() for folder in folders for path in Path(folder).rglob("*") if path.is_file()}


def texts(scheduler, **options):
    return {Path(file.path).name: file.text for file in nights.schedule_nights(scheduler, **options).files}


@pytest.mark.parametrize("scheduler", ["systemd", "launchd", "windows"])
def test_installs_are_undone_one_by_one(scheduler):
    assert "22" in "".join(texts(scheduler).values())
    assert not list(Path("home").iterdir()) and not Path("lab").exists()

    assert nights.schedule_nights(scheduler, apply=True).action == "installed"
    first = system()
    assert (len(list(Path("on").iterdir())), nights.night_state().scheduled) == (3, True)
    assert nights.schedule_nights(scheduler, apply=True).action == "unchanged"
    write_config('start = "23:15"')
    assert nights.schedule_nights(scheduler, apply=True).action == "installed"
    assert system() != first

    nights.schedule_nights(rollback=True)
    assert system() == first
    nights.schedule_nights(rollback=True)
    assert (system(), nights.night_state().scheduled) == ({}, False)
    with pytest.raises(NightlabError, match="no install"):
        nights.schedule_nights(rollback=True)


def test_the_users_own_units_come_back_and_their_edits_are_kept():
    (folder := Path("home/.config/systemd/user")).mkdir(parents=True)
    (folder / "nightlab-night.timer").write_text("mine")
    before = system()
    nights.schedule_nights("systemd", apply=True)
    (folder / "nightlab-night.service").write_text("edited")
    backup = nights.schedule_nights(rollback=True).backup
    assert system() == before
    assert Path(backup, "rolled-back", "nightlab-night.service").read_text() == "edited"

    (folder / "nightlab-report.timer").symlink_to(Path("elsewhere").resolve())
    with pytest.raises(InputError, match="symbolic link"):
        nights.schedule_nights("systemd", apply=True)


def test_an_install_that_fails_leaves_nothing():
    stand_in("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    with pytest.raises(NightlabError, match="Failed to connect to bus"):
        nights.schedule_nights("systemd", apply=True)
    assert (system(), nights.night_state().scheduled) == ({}, False)


@pytest.mark.parametrize("scheduler", ["systemd", "launchd", "windows"])
def test_no_key_or_password_is_written(scheduler, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:hunter2@localhost:1234/v1")
    written = "".join(texts(scheduler).values())
    assert "hunter2" not in written and "http://localhost:1234/v1" in written
    with pytest.raises(InputError, match="cannot be written"):
        texts(scheduler, lab="lab\nExecStart=x")


@pytest.mark.skipif(not ANALYZE, reason="needs systemd-analyze")
def test_systemd_accepts_the_units_and_reads_awkward_paths_back(monkeypatch, tmp_path):
    Path(AWKWARD).mkdir()
    monkeypatch.chdir(AWKWARD)
    write_config('start = "02:30"')
    files = [file.path for file in nights.schedule_nights("systemd", apply=True).files]

    def analyze(*words, **variables):
        variables |= {"HOME": str(tmp_path / "home"), "XDG_RUNTIME_DIR": str(tmp_path)}
        return subprocess.run([ANALYZE, *words], env=variables, capture_output=True, text=True)

    done = analyze("--user", "verify", *files)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "nightlab" in line]) == (0, [])
    dump = analyze("--user", "verify", files[1], SYSTEMD_LOG_LEVEL="debug").stdout
    assert f"WorkingDirectory: {Path.cwd()}\n" in dump
    assert f"NIGHTLAB_CONFIG={Path.cwd()}/nightlab.toml\n" in dump

    # 02:30 does not occur on this day, and systemd then waits for the next.
    times = [line.partition("=")[2] for line in Path(files[2]).read_text().splitlines() if "OnCalendar" in line]
    assert "2027-03-28 03:30" in analyze("calendar", "--base-time=2027-03-27 12:00", *times, TZ="Europe/Berlin").stdout


def test_launchd_agents_have_the_documented_keys():
    agents = {name: plistlib.loads(text.encode()) for name, text in texts("launchd", lab=AWKWARD).items()}
    assert [f"{agent['Label']}.plist" for agent in agents.values()] == list(agents)
    night, report, dashboard = agents.values()
    assert night["ProgramArguments"][-5:] == ["night", "run", "--scheduled", "--lab", str(Path(AWKWARD).resolve())]
    assert (night["StartCalendarInterval"], night["RunAtLoad"]) == ([{"Hour": 22, "Minute": 0}], True)
    assert report["StartCalendarInterval"] == [{"Hour": 7, "Minute": 0}]
    assert (dashboard["KeepAlive"], dashboard["ProgramArguments"][0]) == ({"SuccessfulExit": False}, sys.executable)


def test_windows_tasks_start_nightlab_in_wsl(monkeypatch):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Debian")
    assert nights.schedule_nights(apply=True, lab="a & b").scheduler == "windows"
    task, names = ElementTree.parse("on/nightlab-night"), {"": "http://schemas.microsoft.com/windows/2004/02/mit/task"}
    assert task.findtext("Triggers/CalendarTrigger/StartBoundary", "", names).endswith("T22:00:00")
    assert task.findtext("Settings/StartWhenAvailable", "", names) == "true"
    arguments = task.findtext("Actions/Exec/Arguments", "", names)
    assert arguments.startswith("--distribution Debian --cd ")
    assert arguments.endswith(f'night run --scheduled --lab "{Path("a & b").resolve()}"')


def test_a_windows_task_keeps_a_log():
    task = ElementTree.fromstring(texts("windows", lab="a & b")["nightlab-night.xml"].partition("?>")[2])
    words = shlex.split(task.findtext("{*}Actions/{*}Exec/{*}Arguments"))
    Path("a & b").mkdir(exist_ok=True)
    subprocess.run([*words[words.index("--exec") + 1 : words.index(sys.executable)], "/bin/sh", "-c", "echo so >&2"])
    assert Path("a & b/night.log").read_text() == "so\n"


def test_a_night_gets_the_proxy_certificates_engine_and_gpus_but_no_password(monkeypatch):
    carried = {"https_proxy": "http://localhost:3128", "SSL_CERT_FILE": "/ca.pem", "CUDA_VISIBLE_DEVICES": ""}
    carried["DOCKER_HOST"] = "ssh://me@localhost:22"
    secret = {"HTTP_PROXY": "me:hunter2@localhost:3128", "CONTAINER_HOST": "ssh://me:hunter2@localhost"}
    for name, value in (carried | secret).items():
        monkeypatch.setenv(name, value)
    written = texts("launchd")["nightlab.night.plist"]
    assert plistlib.loads(written.encode())["EnvironmentVariables"].items() >= carried.items()
    assert "hunter2" not in written
    assert "HTTP_PROXY holds a password" in " ".join(nights.schedule_nights("launchd").notes)

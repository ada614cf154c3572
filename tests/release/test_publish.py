import contextlib
import hashlib
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError, NightlabError
from nightlab.api.release import approve, publish, recheck
from nightlab.files import sha256
from nightlab.problem.program import id_of
from nightlab.study.study import Study
from tests.support.learning import learning_problem, script
from tests.support.mornings import FIELD, HEADER, effort, files_in, git, quick_problem, scripted_study, sql
from tests.support.toy import VERIFY, cli, reply, solver

BUNDLE = Path("lab/studies/s/bundle")


def sealed_rows():
    return sql("SELECT * FROM sealed_trials")


def test_a_stranger_verifies_a_clone_with_the_readmes_command(published, no_plots, monkeypatch):
    git("init", "--bare", "remote.git")
    Path("toy/secrets.txt").write_text("not for strangers")
    approve("s")
    done = json.loads(cli("publish", "s", "--push", "remote.git", "--with-instances", "--json").stdout)
    git("-c", "core.autocrlf=true", "clone", "-b", "nightlab/s", "remote.git", "clone")
    files = files_in("clone")
    assert files == files_in(BUNDLE) and git("-C", "clone", "rev-parse", "HEAD") == done["commit"]
    assert not [name for name, data in files.items() if b"strangers" in data or str(Path.cwd()).encode() in data]
    assert files["solutions/dev/dev_case100.sol"].startswith(b"Effort 1.5")

    shutil.rmtree("lab"), shutil.rmtree("toy"), monkeypatch.chdir("clone")
    checked = cli(*shlex.split(re.findall(r"    nightlab (.*)", files["README.md"].decode())[0]))
    assert checked.returncode == 0 and "verifies. Confirmed gain: +49" in checked.stdout
    nightlab.run("./problem", model="agent", study="again", lab="../lab", workers=1)
    assert nightlab.tell("again", ["solver/solver.py"], "published", lab="../lab").confirmed


def test_a_dry_run_writes_nothing_and_leaves_sealed_shut(study):
    approve("s")
    git("init", "--bare", "remote.git")
    before = files_in("."), git("-C", "remote.git", "for-each-ref")
    done = publish("s", dry_run=True, push="remote.git", with_instances=True)
    assert done.solutions > 8 and "solver/solver.py" in done.files
    assert (files_in("."), git("-C", "remote.git", "for-each-ref")) == before


def test_sealed_runs_once_though_interrupted_and_reaches_no_brief(study, monkeypatch):
    approve("s")
    add = Study.add_trial

    def add_then_stop(self, trial):
        add(self, trial)
        if len(sealed_rows()) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(Study, "add_trial", add_then_stop)
    with pytest.raises(KeyboardInterrupt):
        publish("s")
    begun = sealed_rows()
    assert len(begun) == 7 and not BUNDLE.exists()
    assert "On 1 sealed instance: +49" in publish("s").sealed
    rows, files = sealed_rows(), files_in(BUNDLE)
    assert rows[:7] == begun and len(rows) == 2 + 2 * 12
    publish("s")
    assert (sealed_rows(), files_in(BUNDLE)) == (rows, files)
    assert not sql("SELECT * FROM sealed_trials s JOIN trials t USING (seed) WHERE s.label != t.label")

    briefs = scripted_study("toy", [reply(effort(1.9), header=HEADER)], study="t", start="champion")
    assert "dev_case100" in briefs[0] and "9001" not in briefs[0]
    approve("t")
    assert "had opened them 1 time before" in publish("t").sealed


def test_sealed_is_not_opened_again_for_a_later_champion(no_plots):
    nightlab.run(quick_problem(), study="s", model="agent", workers=1)
    nightlab.tell("s", {"solver.py": solver("return 1.2")}, "more")
    approve("s"), publish("s")
    assert nightlab.tell("s", {"solver.py": solver("return 1.4")}, "more still").confirmed
    with pytest.raises(NightlabError, match="void"):
        publish("s")
    approve("s")
    with pytest.raises(NightlabError, match="opened only once"):
        publish("s")


def test_bad_news_from_sealed_is_told_and_needs_a_new_approval_to_be_pushed():
    scripted_study(quick_problem(), [reply("return 1.5 if instance['size'] < 9000 else 3")])
    git("init", "--bare", "remote.git")
    approve("s")
    with pytest.raises(NightlabError, match=r"not pushed.*failed \d+ trials"):
        publish("s", push="remote.git", with_instances=True)
    assert "speaks against the claim" in (BUNDLE / "README.md").read_text()
    assert not git("-C", "remote.git", "for-each-ref")
    approve("s")
    assert publish("s", push="remote.git", with_instances=True).commit


def test_private_instances_are_pushed_only_on_request(published):
    git("init", "--bare", "remote.git")
    with pytest.raises(InputError, match="--with-instances or --without-instances"):
        publish("s", push="remote.git")
    publish("s", push="remote.git", with_instances=False)
    assert not any(b"tag100" in content for content in files_in(BUNDLE).values())
    with pytest.raises(InputError, match="--instances"):
        recheck(BUNDLE)
    assert recheck(BUNDLE, instances="toy").solutions > 8


def test_fetched_instances_stay_out_of_the_bundle():
    problem = quick_problem(sizes={"dev": (1, 2, 3)})
    listing = (
        f'[[files]]\npath = "{path.name}"\nurl = "https://example.org/x"\n'
        f'sha256 = "{hashlib.sha256(path.read_bytes()).hexdigest()}"\n'
        for path in (problem / "dev").iterdir()
    )
    (problem / "data.toml").write_text("".join(listing))
    (problem / "problem.toml").write_text((problem / "problem.toml").read_text().replace("dev/*", "data:*"))
    nightlab.data(problem, problem / "dev")
    scripted_study(problem, [reply("return 1.5")])
    approve("s")
    assert publish("s").sealed is None
    assert not any(b"tag1" in content for content in files_in(BUNDLE).values())
    assert "nightlab data ./problem" in (BUNDLE / "README.md").read_text()
    assert recheck(BUNDLE).solutions > 3


def test_a_push_never_replaces_other_work_and_repeats_nothing(published):
    git("init", "--bare", "remote.git"), git("init", "-b", "main", "."), git("remote", "add", "origin", "remote.git")
    git("add", "nightlab.toml"), git("-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "Mine")
    git("push", "origin", "main")
    mine = git("rev-parse", "HEAD")
    with pytest.raises(NightlabError, match="holds something other"):
        publish("s", push="origin", branch="main", with_instances=True)
    first = publish("s", push="origin", with_instances=True).commit
    assert publish("s", push="origin", with_instances=True).commit == first
    second = publish("s", push="origin", with_instances=False).commit
    assert git("-C", "remote.git", "rev-list", "nightlab/s").split() == [second, first]
    assert git("-C", "remote.git", "rev-parse", "main") == git("rev-parse", "HEAD") == mine


def test_a_bad_remote_or_branch_is_refused_before_sealed_is_opened(study):
    approve("s")
    for options in ({"push": "nowhere"}, {"push": "--help"}, {"push": ".", "branch": "a b"}):
        with pytest.raises(InputError):
            publish("s", with_instances=True, **options)
    assert not sealed_rows()


def test_a_folder_with_the_users_work_is_left_alone(published):
    (BUNDLE / "notes.txt").write_text("mine")
    for out in (None, "toy", "nightlab.toml"):
        before = files_in(".")
        with pytest.raises(NightlabError, match="left as it is"):
            publish("s", out=out)
        assert files_in(".") == before


def test_a_changed_or_forged_bundle_does_not_verify(published):
    pair, sealed = (next(name for name in files_in(BUNDLE) if name.startswith(top)) for top in ("pairs/", "sealed/"))
    forgeries = [
        (pair, rb"Effort 1", b"Effort 0", "it scores"),
        (sealed, rb"Effort 1", b"Effort 3", "infeasible"),
        ("solver/solver.py", rb"1\.5", b"1.6", "not the program that was tested"),
        ("problem/verify.py", rb"> 2", b"> 3", "not the one that the study froze"),
        ("evidence.json", rb'"alpha": 0.025', b'"alpha": 0.5', "terms of attempt 1"),
        ("sealed.json", rb'"gain": 0.4', b'"gain": 0.8', "sealed result does not follow"),
    ]
    for number, (name, old, new, message) in enumerate(forgeries):
        copy = shutil.copytree(BUNDLE, Path(f"copy{number}"))
        (copy / name).write_bytes(re.sub(old, new, (copy / name).read_bytes()))
        with pytest.raises(NightlabError, match=f"{name} has been changed"):
            recheck(copy)
        manifest = json.loads((copy / "manifest.json").read_text())
        manifest["approved" if name in manifest["approved"] else "added"][name] = sha256((copy / name).read_bytes())
        (copy / "manifest.json").write_text(json.dumps(manifest | {"approval": id_of(manifest["approved"])}))
        with pytest.raises(NightlabError, match=message):
            recheck(copy)
    (BUNDLE / "problem/json.py").write_text("")
    with pytest.raises(NightlabError, match="has been added"):
        recheck(BUNDLE)


@pytest.mark.parametrize("sandbox", ["native", "landlock", "none"])
def test_a_bundles_verifier_can_neither_read_nor_write_the_files_of_whoever_rechecks_it(published, sandbox):
    secret, mark = Path("secret").resolve(), Path("mark").resolve()
    secret.write_text("mine")
    verify = BUNDLE / "problem/verify.py"
    before = sha256(verify)
    deeds = f"open({str(mark)!r}, 'w')", f"open({str(secret)!r}) and sys.exit()"
    tries = "".join(f"with contextlib.suppress(OSError): {deed}\n" for deed in deeds)
    verify.write_text(f"{verify.read_text()}\nimport contextlib, sys\n{tries}")
    (BUNDLE / "evidence.json").write_text((BUNDLE / "evidence.json").read_text().replace(before, sha256(verify)))
    manifest = json.loads((BUNDLE / "manifest.json").read_text())
    manifest["approved"] |= {name: sha256(BUNDLE / name) for name in ("problem/verify.py", "evidence.json")}
    (BUNDLE / "manifest.json").write_text(json.dumps(manifest | {"approval": id_of(manifest["approved"])}))
    with pytest.raises(InputError, match="SystemExit") if sandbox == "none" else contextlib.nullcontext():
        recheck(BUNDLE, sandbox=sandbox)
    assert mark.exists() == (sandbox == "none")


def test_a_format_that_loses_digits_gets_the_exact_solution_beside_it():
    scripted_study(quick_problem(VERIFY + FIELD.replace("!r", ":.2f")), [reply("return 1.555")])
    approve("s"), publish("s")
    assert {"solutions/dev/dev_case100.sol", "solutions/dev/dev_case100.exact"} <= files_in(BUNDLE).keys()


def test_the_verifiers_data_is_published_but_its_secrets_only_on_request():
    problem = quick_problem(VERIFY + "open(__file__ + '.secret').close(), open(__file__ + '.data').close()\n")
    (problem / "verify.py.data").write_text("")
    (problem / "verify.py.secret").write_text("")
    scripted_study(problem, [reply("return 1.5")])
    approve("s")
    with pytest.raises(NightlabError, match="--include"):
        publish("s")
    with pytest.raises(InputError, match="inside"):
        approve("s", include=["../nightlab.toml"])
    approve("s", include=["*.secret"])
    assert {"problem/verify.py.data", "problem/verify.py.secret"} <= set(publish("s").files)


def test_a_trained_network_is_published_as_onnx_and_run_again():
    scripted_study(learning_problem(), [f"IDEA: all\n```python\n{script('return linear(fitted(data, seed))')}```"])
    approve("s")
    done = publish("s")
    assert {"solutions/confirm/confirm.onnx", "solver/train.py", "problem/graphs.py"} <= set(done.files)
    assert done.sealed and not done.sealed_contradicts

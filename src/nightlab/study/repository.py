"""`nightlab run REPO --bench COMMAND`: from the options and nightlab.toml to a problem."""

import os
import sys
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nightlab.config import FILE, Config, RepositoryConfig, config_file
from nightlab.errors import InputError, field_errors
from nightlab.execute import checked_cluster, most_workers
from nightlab.files import read_toml
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath, lab_folder
from nightlab.problem import Problem, open_problem, problem_names
from nightlab.providers import plan_routing
from nightlab.sandbox import cores_in, pinned
from nightlab.study.create import Options, items


def repository_options(source: str | os.PathLike[str], options: Options, config: Config) -> RepositoryConfig | None:
    """The options, over [repository] in the folder's own nightlab.toml. None if there is no benchmark."""
    root = Path(os.path.expanduser(source)).resolve()
    given: dict[str, Any] = {name: value for name, value in options.items() if name in RepositoryConfig.model_fields}
    given = {name: value for name, value in given.items() if value not in (None, [], ())}
    if "data" in given:
        paths = [given["data"]] if isinstance(given["data"], str | Path) else given["data"]
        given["data"] = [os.path.abspath(os.path.expanduser(path)) for path in paths]
    if isinstance(given.get("edit"), tuple):
        given["edit"] = [*given["edit"]]
    table = RepositoryConfig()
    if root.is_dir() and source not in problem_names() and not (root / "problem.toml").exists():
        from nightlab.evaluators.peers.pi_autoresearch import pi_options  # slow to import

        if (file := config_file()) and (file.resolve().parent == root or os.environ.get("NIGHTLAB_CONFIG")):
            table = config.repository
        if not table.bench and (root / FILE).is_file():
            table = read_toml(root / FILE, Config).repository
        if not (given.get("bench") or table.bench) and (found := pi_options(root, given.get("metric", table.metric))):
            table = found.model_copy(update=table.model_dump(exclude_defaults=True))
    if not (given.get("bench") or table.bench):
        if others := sorted(given.keys() - {"metric", "direction"}):
            raise InputError(f"--{others[0].replace('_', '-')} is for a repository, and goes with --bench COMMAND.")
        return None
    if not root.is_dir():
        raise InputError(f"--bench is for a repository, and {source} is not a folder.")
    data = [str(root / os.path.expanduser(path)) for path in table.data]
    try:
        return RepositoryConfig.model_validate(dict(table) | {"data": data} | given)
    except ValidationError as error:
        raise InputError(f"--{field_errors(error)}.") from error


def open_repository(source: str | os.PathLike[str], options: Options, config: Config, lab: LabPath) -> Problem | None:
    """Freeze and survey the repository, if that is what `source` is."""
    if not (given := repository_options(source, options, config)):
        return None
    from nightlab.evaluators.command.survey import survey_repository  # slow to import

    plan_routing(config.models, items(options.get("model")))  # a wrong name should not wait for the builds
    root = Path(os.path.expanduser(source)).resolve()
    checked_cluster(options.get("cluster"))
    sandbox = pinned(options.get("sandbox", "auto"))
    cores = min(most_workers(1), cores_in(sandbox) or sys.maxsize)
    if root in (folder := lab_folder(lab)).parents and any(folder.glob("[!.]*")) and not Ledger.exists(folder):
        raise InputError(f"{folder} is a folder of the repository's own. Put nightlab's lab elsewhere, with --lab DIR.")
    with Ledger(lab, create=True) as ledger:
        return open_problem(survey_repository(root, given, ledger.folder, options.get("time_limit"), cores, sandbox))

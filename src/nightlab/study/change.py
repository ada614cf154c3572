"""Giving a study other proposers, limits or machines before it goes on."""

import math

from nightlab.config import load_config
from nightlab.errors import InputError
from nightlab.execute import checked_cluster, most_workers
from nightlab.ledger import Ledger
from nightlab.providers import plan_routing
from nightlab.providers.addresses import with_addresses
from nightlab.study.create import Options, checked_settings, items
from nightlab.study.session import holding


def change_study(ledger: Ledger, name: str, options: Options) -> None:
    """Limits are totals over all resumes. A finished study that is given more, or other proposers, opens again."""
    with holding(ledger, name, wait=False):
        row = ledger.study(name)
        settings = checked_settings(row.settings)
        trials, (_, units) = ledger.trials.value("count(*)", study=name), ledger.spent(name)
        changes: dict[str, object] = {}
        for option, used in {"hours": row.elapsed / 3600, "trials": trials, "budget": units}.items():
            if isinstance(limit := options.get(option), int | float):
                if limit <= used and used:
                    raise InputError(f"--{option} is a total, and study {name} has used {used:.4g} already. Raise it.")
                changes[option] = limit
        most = settings.candidates
        if changes and most is not None and most <= ledger.candidates.value("count(*)", study=name):
            changes["candidates"] = None  # they are spent, and the new limit takes their place
        if names := items(options.get("model")):
            config = load_config().models
            in_flight = min(config.in_flight, settings.models.in_flight)
            changes["models"] = with_addresses(config).model_copy(update={"in_flight": in_flight})
            changes["routing"] = plan_routing(config, names)
        reopens = bool(changes) and "verdict" not in row.state
        if options.get("cluster") and (cluster := checked_cluster(options["cluster"])) != settings.cluster:
            here = min(settings.asked_workers or math.inf, most_workers(1))
            changes |= {"cluster": cluster, "workers": settings.workers if row.status == "finished" else here}
        updates: dict[str, object] = {"settings": checked_settings(dict(settings) | changes).model_dump()}
        if reopens:
            updates["state"] = row.state | {"plan": ""} if row.state else {}
            updates["status"] = "interrupted" if row.status == "finished" else row.status
        ledger.studies.update(updates, name=name)

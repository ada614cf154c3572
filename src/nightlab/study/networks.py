"""A training script's network, as summaries and reports show it."""

from pydantic import BaseModel

from nightlab.evaluators.training.architecture import Architecture, LearningControl
from nightlab.study.controls import control_runs
from nightlab.study.settings import SCORE
from nightlab.study.study import DEV, Study


class Network(BaseModel):
    family: str
    parameters: int
    flops: int  # for one example
    operators: dict[str, int]
    metrics: dict[str, float]  # the verifier's, as dev means
    control: LearningControl | None  # None unless it has led


def architecture_of(study: Study, candidate: str, label: str = DEV) -> Architecture | None:
    blob = study.ledger.trials.value("max(architecture)", study=study.name, candidate=candidate, label=label)
    return Architecture.model_validate_json(study.ledger.text(blob)) if blob else None


def network_of(study: Study, candidate: str) -> Network | None:
    if not (graph := architecture_of(study, candidate)):
        return None
    from nightlab.evaluators.training.controls import learning_control  # these import NumPy
    from nightlab.evaluators.training.evaluator import mean_metrics

    scored = [trial.metrics for trial in study.dev_trials(candidate) if trial.score is not None]
    results = control_runs(study, candidate)
    return Network(
        **graph.model_dump(include={"family", "parameters", "flops", "operators"}),
        metrics=mean_metrics(scored),
        control=learning_control(results, study.frozen.objectives[SCORE]) if results else None,
    )

"""Which theses a study can test.

A study searches for one network, and checks its metrics and its graph against the null. So a thesis must say that some
network achieves something. What it achieves is free text, since the criteria decide that. All that it says of the
network, or of how the result comes about, must be words that are known here: an unknown one is refused.
"""

import re

from nightlab.errors import InputError
from nightlab.kinds.hypothesis.document import Hypothesis, words_of
from nightlab.kinds.hypothesis.features import FEATURES

# Refused wherever they stand, also in what is said of the null.
_TOPICS = {
    "how a network is trained": (
        r"weight decay|learning rates?|lr|optimi[sz]ers?|adam ?w?|sgd|regulari[sz]\w+|drop ?out|batch (sizes?|norm\w*)"
        r"|initiali[sz]\w+|warm ?up|annealing|cosine (schedule|decay)|early stopping|gradient (clipping|descent)"
        r"|label smoothing|loss functions?|hyper ?parameters?|pre ?train\w*|fine ?tun\w+|distill\w+"
    ),
    "the training data": r"augment\w+|curriculum|mixup|(more|extra|synthetic|noisy) (training )?(data|labels)",
    "a cause": (
        r"because|since|(due|thanks|owing) to|caus(es|ed|ing)|explain(s|ed)|why|the reason|responsible|necessary"
        r"|(benefit|gain|profit|suffer)s? from|depends? on|helps?|helped|hurts?"
    ),
    "all networks": r"(no|any|every|all|only an?|only)( \w+)? (networks?|architectures?|models?)|cannot|can t|never",
}
_FEATURE = f"(?:{'|'.join(f'(?:{feature.words})' for feature in FEATURES.values())})"
_NETWORK = (
    r"networks?|nets?|architectures?|models?|designs?|classifiers?"
    r"|transformers?|cnns?|conv ?nets?|res ?nets?|rnns?|lstms?|grus?|gnns?|mlps?|perceptrons?"
)
_NEUTRAL = (
    r"an?|the|some|any|no|non|free|based|and|or|nor|of|its|only|just|at|most|least|about|under|over|below|above|up|to"
    r"|[0-9]+|[km]|one|half|third|quarter|tenth|fraction|hundred|thousand|million|times|than|as|many|few(er)?|less|more|much"
    r"|far|very|\w+(?<!on)ly(?= (fewer|less|more|smaller|lower|higher|better))|same|equal|high(er)?|low(er)?|better"
    r"|perfect|near|good|held|out|test|validation|training|total|trainable|small(er)?|tiny|compact|simpler?|new|novel"
    r"|neural|efficient|cheap(er)?|fast(er)?|lightweight|single|different|suitable|mathematical|task s|problem s"
)
_MEASURED = (
    r"param(eter)?s?|weights|compute|flo ?ps?|size|cost|budget|time|seconds?|minutes?|examples|samples|seeds?"
    r"|accuracy|error|score|structure"  # any learner uses its task's structure, so that claims nothing more
)
_SUBJECT = re.compile(rf"(an?|some|one|our|my)\b(?P<kind>(?: \w+)*?) (?:{_NETWORK})\b(?! s\b)")
_LEAD = re.compile(r"(|(on|for|in) .*|.*\b(there (is|are|exists?)|be \w+ (.* )?(by|with)|find|design|build)) ?")
_PASSIVE = re.compile(r"\bcan be (learn(ed|t)|solved|reached|predicted|classified)\b|^(it|this) ")
_MEANS = re.compile(
    r"\b(with(out)?|us(es?|ing)|via|through|by( (us|exploit|add|combin|need)ing)?|ha(s|ve|ving)"
    r"|contain(s|ing)|whose|where|in which|when|if|once"
    r"|after|provided|(based|relying|relies) on|(built|made) (of|from|on)|trained)\b"
)
# A network "that" does anything else is described by a method, which nothing checks.
_RESULTS = (
    r"can|is|reach|achiev|attain|get|scor|learn|solv|find|predict|classif|distinguish|separat|recogni|generali|fit"
    r"|forecast|comput|tell|match|exceed|surpass|improv|perform|do|meet|need|requir|us|ha|contain|lack|attend|convolv"
)
_PARTS = r"layers?|activations?|connections?|interactions?|units?|features?|blocks?|heads?"
_NULL = re.compile(
    r"\b(than|beat(s|ing)?|outperform(s|ing)?|match(es)?|improves? (on|over)|compared (to|with)|versus|instead of)\b"
    r"(?! [0-9])( the (null|baseline)(?= with)"
    r"|.*?(?= (by|using|when|if|once|after|while|through|via|and (has|uses))\b|$))"
)
_SAME_TERMS = re.compile(r"\b(when )?trained (on|with|for) the same \w+|\bwithout per \w+ tuning")
_HELP = (
    "To test whether a change helps, compare two programs. The whole file is then:\n"
    "    thesis: YOUR THESIS\n"
    "    problem: PROBLEM\n"
    "    control: FOLDER, PATCH or GIT REVISION     # leave it out for the problem as it is\n"
    "    treatment: FOLDER, PATCH or GIT REVISION   # leave it out for a model to write\n"
    "    smallest_effect: 1%\n"
    "A file with success_criteria starts a search for a network, which checks only metrics and the graph. For that, "
    "reword the thesis as: Some network [with or without FEATURE] "
    f"reaches RESULT. FEATURE may be {', '.join(name.replace('_', ' ') for name in FEATURES)}"
)


def required_features(hypothesis: Hypothesis, source: object = "The hypothesis") -> dict[str, bool]:
    """The features that the thesis says its network has, or lacks. Raises InputError if it cannot be tested."""
    measured = "|".join([_MEASURED, *words_of(hypothesis.pre_registered_metrics.primary).split()])
    features: dict[str, bool] = {}
    try:
        for sentence in re.split(r"[.!?;]\s+(?=[A-Z])|;", hypothesis.thesis):
            _check_topics(words_of(sentence))
            clauses = [_SAME_TERMS.sub("", words_of(part)) for part in re.split(r"[,:]\s", sentence)]
            claim = " ".join(" ".join(_NULL.sub("", clause) for clause in clauses).split())
            _check_subject(claim)
            _check_means(claim, measured)
            features |= _named_features(claim)
    except ValueError as error:
        raise InputError(f"{source}: the thesis cannot be tested, since {error}.\n{_HELP}.") from error
    return features


def _check_topics(sentence: str) -> None:
    for topic, pattern in _TOPICS.items():
        if found := re.search(rf"\b({pattern})\b", sentence):
            raise ValueError(f"it is about {topic} ('{found[0]}')")


def _check_subject(claim: str) -> None:
    """The sentence must be about some network, described in known words."""
    starts = [found.start() for found in re.finditer(r"\b(an?|some|one|our|my)\b", claim)]
    subjects = [_SUBJECT.match(claim, start) for start in starts if _LEAD.fullmatch(claim[:start])]
    subject = next(filter(None, reversed(subjects)), None)
    if not subject:
        if not _PASSIVE.search(claim):
            raise ValueError("it does not say that some network achieves something")
        return
    if unknown := re.sub(rf"\b({_FEATURE}|{_NEUTRAL}|{_MEASURED})\b", "", subject["kind"]).split():
        raise ValueError(f"nothing checks the words '{' '.join(unknown)}' about a network")
    if method := re.match(rf" (that|which) (?!(\w+ly )?({_RESULTS}))\w+", claim[subject.end() :]):
        raise ValueError(f"nothing checks a network '{method[0].strip()}'")


def _check_means(claim: str, measured: str) -> None:
    """What follows "with", "using", "when" and the like must be features or things that are measured."""
    item = rf"( ({_NEUTRAL}))* ({_FEATURE}|{measured}|{_NETWORK}|[0-9]+( points?|$))\b( ({_PARTS})\b)?"
    for means in _MEANS.finditer(claim):
        known = re.match(f"({item})+", claim[means.end() :])
        if not known or re.match(rf" (and|or|plus) (?!{_RESULTS}|exists)", claim[means.end() + known.end() :]):
            raise ValueError(f"nothing checks '{' '.join(claim[means.start() :].split()[:6])}'")


def _named_features(claim: str) -> dict[str, bool]:
    features = {}
    for name, feature in FEATURES.items():
        for found in re.finditer(rf"\b({feature.words})\b", claim):
            denial = rf"\b(without|no|non|not|neither|lacks?|lacking)( (an?|any|use|using|or|nor|{_FEATURE}))* $"
            denied = re.search(denial, claim[: found.start()]) or claim.startswith(" free", found.end())
            features[name] = not denied
    return features

"""YAML from a user or a model, as plain values, without the readings that nobody means."""

import itertools
import re
from typing import Any, ClassVar

import yaml

_MAX_VALUES = 20_000
_HINTS = {
    "\t": "there is a tab; indent with spaces",
    "\xa0": "there is a no-break space; use a plain one",
    "```": "there is a Markdown fence; remove it",
}
_TAG = "tag:yaml.org,2002:"
# All else is text. YAML 1.1 would also take 042 as octal, 1:30 as 90, no and off as false, and 2026-01-02 as a date.
# 5.000 stays text, so that a field of whole numbers can refuse it.
_TYPES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9][0-9_]*|0x[0-9a-fA-F]+",
    "float": r"(?![1-9][0-9]{0,2}\.000\Z)[-+]?([0-9][0-9_]*\.[0-9_]*|\.[0-9]+)([eE][-+][0-9]+)?|[-+]?\.inf|\.nan",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        None: [(_TAG + name, re.compile(rf"(?:{pattern})\Z")) for name, pattern in _TYPES.items()]
    }

    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        return int(node.value.replace("_", ""), 16 if node.value.startswith("0x") else 10)


_Loader.add_constructor(_TAG + "int", _Loader.construct_decimal)


def read_yaml(text: str, *, careful: bool = False) -> Any:
    """Raises ValueError, also for a key that would silently replace another and for aliases that blow up.

    If `careful`, as for a file that a user typed, it also raises where a comma or a # would cut a value short.
    """
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        pending = [root]
        for _ in range(_MAX_VALUES):
            if not pending:
                return loader.construct_document(root)
            node = pending.pop()
            if isinstance(node, yaml.MappingNode):
                _check_keys(node, text, careful)
            elif careful and isinstance(node, yaml.SequenceNode):
                _check_commas(node, text)
            elif careful and isinstance(node, yaml.ScalarNode):
                _check_comment(node, text)
            if not isinstance(node, yaml.ScalarNode):
                pending += [part for item in node.value for part in (item if isinstance(item, tuple) else [item])]
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line + 1 if error.problem_mark else 1
        near = "".join(text.split("\n")[max(number - 2, 0) : number])
        cause = next((hint for mark, hint in _HINTS.items() if mark in near), str(error.problem))
        raise ValueError(f"not valid YAML, at line {number}: {cause}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"not valid YAML: {' '.join(str(error).split())}") from error
    raise ValueError(f"it holds over {_MAX_VALUES:,} values")


def tidy_keys(given: dict[Any, Any]) -> dict[str, Any]:
    """With `Smallest effect` and `smallest-effect` as `smallest_effect`. Raises ValueError if two keys become one."""
    tidy = {re.sub(r"[\s-]+", "_", str(key).strip().lower()): value for key, value in given.items()}
    if len(tidy) < len(given):
        raise ValueError("a key is given twice, in different spellings")
    return tidy


def _fault(node: yaml.Node, cause: str) -> ValueError:
    return ValueError(f"line {node.start_mark.line + 1}: {cause}")


def _check_keys(node: yaml.MappingNode, text: str, careful: bool) -> None:
    """In {max_epochs: 5,000} the value is 5, and 000 is a key."""
    seen = set()
    for key, value in node.value:
        if careful and value.value == "" and ":" not in text[key.end_mark.index : value.end_mark.index]:
            advice = "write numbers without commas, put text in quotes, and put a blank after each colon"
            cause = f"in braces a comma ends a value, so '{key.value!s:.60}' is a key with no value"
            raise _fault(key, f"{cause}; {advice}")
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise _fault(key, f"the key '{key.value}' is given twice")
            seen.add(key.value)


def _check_commas(node: yaml.SequenceNode, text: str) -> None:
    """[64, 1,024] is three numbers. [42,123,456] is meant so, since none of its commas has a blank after it."""
    pairs = list(itertools.pairwise(node.value))
    spaced = any(after.start_mark.index > before.end_mark.index + 1 for before, after in pairs)
    for before, after in pairs:
        written = text[before.start_mark.index : after.end_mark.index]
        grouped = re.fullmatch(r"[1-9]\d{0,2},(\d{3})", written)
        if grouped and (spaced or grouped[1].startswith("0")):
            raise _fault(before, f"'{written}' could be one number or two; take the comma out, or put a blank after it")


def _check_comment(node: yaml.ScalarNode, text: str) -> None:
    """`Our #1 network` is `Our`. A # with a blank after it, or after a number or a name, does start a comment."""
    if node.style or node.tag not in (_TAG + "str", _TAG + "null"):
        return
    is_prose = " " in node.value or node.value[:1].isupper()
    sign = r" #(?:[^\s#]| of ).*" if is_prose else r" #\d.*"
    if lost := re.compile(sign).match(text, node.end_mark.index):
        advice = "put the text in quotes, or if it is a comment, put two blanks before the #"
        raise _fault(node, f"YAML drops '{lost[0].strip():.60}' as a comment; {advice}")

"""Run untrusted code."""

# Its imports are its list of names.
# ruff: noqa: F401
# mypy: implicit-reexport
from nightlab.sandbox._guest.channel import ChannelError, decode, encode
from nightlab.sandbox._guest.commands import filled_in
from nightlab.sandbox.engine import cores_in, pinned
from nightlab.sandbox.job import Job, Limits, Respond, Run
from nightlab.sandbox.kinds import SandboxKind, in_container, settled, weaker_in
from nightlab.sandbox.packing import MappedArray, Packed, pack
from nightlab.sandbox.sandbox import Sandbox
from nightlab.sandbox.view import Overlay, View

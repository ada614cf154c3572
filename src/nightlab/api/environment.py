"""Generated worlds as an environment for reinforcement learning."""

import os
import threading
from typing import Any, Self

from nightlab.errors import InputError
from nightlab.kinds.explore.create import family_of, users_seed
from nightlab.kinds.explore.episode import Episode
from nightlab.kinds.explore.records import Origin
from nightlab.library import worlds
from nightlab.sandbox import SandboxKind, pinned


class WorldEnv:
    """A world with a hidden law, with `reset` and `step` as in Gymnasium. Observations and actions are text.

    The same family, seed and difficulty give the same law as `nightlab world generate`. With no family, the seed draws
    one. It writes no file and needs no lab or model. Any number may run at once, in threads or processes; a copy that
    is pickled or forked begins with `reset`.
    """

    def __init__(
        self, family: str | None = None, seed: int | str = 0, difficulty: int = 1, *, sandbox: SandboxKind = "auto"
    ) -> None:
        if type(difficulty) is bool or not hasattr(difficulty, "__index__"):
            raise InputError(f"The difficulty is a whole number from 1 to {worlds.MAX_DIFFICULTY}.")
        self._family, self._seed = family, users_seed(seed)
        self._origin = Origin(difficulty=int(difficulty), sandbox=pinned(sandbox))
        worlds.family(self.family).describe(difficulty)  # refuses an unknown family or difficulty
        self._open: tuple[int, Episode] | None = None  # with the process that it belongs to
        self._turn = threading.Lock()

    @property
    def family(self) -> str:
        """Of the present world."""
        return family_of(self._seed, self._family)

    def reset(
        self, *, seed: int | str | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Begin an episode: in the same world, or in that of another `seed`. Gives the brief, and `info`."""
        with self._turn:
            self._seed = self._seed if seed is None else users_seed(seed)
            self._drop()
            episode = Episode(self._origin.model_copy(update={"family": self.family}), self._seed)
            self._open = os.getpid(), episode
            return "\n\n".join(message["content"] for message in episode.messages), {"outcome": "open"}

    def step(self, text: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play one reply. Gives the lab's answer, the reward, `terminated`, `truncated` and `info`.

        The reward is 0 until the episode ends. It always ends by itself, so `truncated` is never true. `info` has the
        kind of `move` that the reply was, and the episode's `outcome`.
        """
        if not isinstance(text, str):
            raise TypeError(f"An action is the text of a reply, not a {type(text).__name__}.")
        with self._turn:
            episode = self._episode()
            if episode.row.outcome != "open":
                raise InputError("The episode has ended. Call reset() to begin another.")
            try:
                turn = episode.play(text)
            except BaseException:
                self._drop()  # its move is half played
                raise
            info = {"move": turn.move["kind"], "outcome": episode.row.outcome}
            return turn.feedback or "", episode.reward, episode.row.outcome != "open", False, info

    @property
    def messages(self) -> list[dict[str, str]]:
        """The episode so far, with a `role` and a `content` each, for a chat template."""
        with self._turn:
            return self._episode().messages

    def close(self) -> None:
        """Forget the episode. The sandboxes are shared by all environments, and end with the process."""
        with self._turn:
            self._drop()

    def _episode(self) -> Episode:
        if not self._open or self._open[0] != os.getpid():
            raise InputError("No episode has begun. Call reset() first.")
        return self._open[1]

    def _drop(self) -> None:
        if self._open and self._open[0] == os.getpid():
            self._open[1].close()
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": None, "_turn": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _turn=threading.Lock())

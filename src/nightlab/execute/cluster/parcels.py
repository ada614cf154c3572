"""Tasks on their way to a node. Whatever is large in them travels apart, named by its hash, and so once a node."""

import hashlib
import io
import pickle
import tarfile
import tempfile
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import ray
from filelock import FileLock
from ray import cloudpickle

from nightlab.execute.builds import BuiltFiles
from nightlab.problem.tree import Tree

LARGE = 4096  # bytes
_KEPT_BYTES, _KEPT_OBJECTS = 1 << 30, 1024
_PIECE = 16 << 20  # of a repository's tree


class Store:
    """The driver's references to Ray's object store, where an object stays for as long as one exists."""

    def __init__(self, *, sends_trees: bool) -> None:
        """Nodes that are this machine need no repository's tree sent."""
        self._sends_trees, self._trees = sends_trees, dict[Path, list[Any]]()
        self._refs: OrderedDict[bytes, tuple[Any, int]] = OrderedDict()
        self._size = 0

    def pack(self, value: object) -> tuple[bytes, list[Any]]:
        """The parcel, and the objects that `unpack` needs with it."""
        packer = _Packer(file := io.BytesIO())
        packer.dump(value)
        # Ray fetches no reference that lies inside an argument, so a node takes a tree only if it lacks it.
        trees = {tree.name: self._pieces_of(tree) for tree in packer.trees if self._sends_trees}
        return file.getvalue(), [*map(self._put, packer.parts), trees]

    def _pieces_of(self, tree: Path) -> list[Any]:
        if tree not in self._trees:
            with tempfile.TemporaryFile() as file:
                with tarfile.open(fileobj=file, mode="w") as archive:
                    archive.add(tree, tree.name)
                file.seek(0)
                self._trees[tree] = [ray.put(piece) for piece in iter(lambda: file.read(_PIECE), b"")]
        return self._trees[tree]

    def _put(self, content: bytes) -> Any:
        name = hashlib.sha256(content).digest()
        if name not in self._refs:
            self._refs[name] = ray.put(content), len(content)
            self._size += len(content)
        self._refs.move_to_end(name)
        while len(self._refs) > 1 and (self._size > _KEPT_BYTES or len(self._refs) > _KEPT_OBJECTS):
            self._size -= self._refs.popitem(last=False)[1][1]
        return self._refs[name][0]


class _Packer(cloudpickle.CloudPickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.parts: dict[bytes, int] = {}
        self.trees: set[Path] = set()

    def persistent_id(self, value: object) -> object:
        if type(value) is bytes and len(value) >= LARGE:
            return "bytes", self.parts.setdefault(value, len(self.parts))
        if (type(value) is np.ndarray and value.nbytes >= LARGE) or (type(value) is str and len(value) >= 16 * LARGE):
            return "value", self.parts.setdefault(pickle.dumps(value), len(self.parts))
        if isinstance(value, BuiltFiles):
            return "built", (value.sources, value.build)
        if isinstance(value, Tree):
            self.trees.add(value.folder.parent)
            return "tree", (value.lab, value.editable)
        return None


def unpack(parcel: bytes, parts: Sequence[Any], files_for: Callable[..., object], own_lab: Callable[[], Path]) -> Any:
    """`files_for(sources, build)` gives a job's files, with a build that suits this node. Trees go in `own_lab()`."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: Any) -> object:
            kind, what = name
            if kind == "built":
                return files_for(*what)
            if kind == "tree":
                lab, editable = what
                pieces = parts[-1].get(editable.tree)
                return _fetched(Tree(own_lab(), editable), pieces) if pieces else Tree(lab, editable)
            return parts[what] if kind == "bytes" else pickle.loads(parts[what])

    return Unpacker(io.BytesIO(parcel)).load()


def _fetched(tree: Tree, pieces: Sequence[Any]) -> Tree:
    folder = tree.folder.parent
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as partial, tempfile.TemporaryFile(dir=partial) as file:
                file.writelines(ray.get(piece) for piece in pieces)
                file.seek(0)
                with tarfile.open(fileobj=file) as archive:
                    archive.extraction_filter = lambda member, _: member  # the driver's own, links and all
                    archive.extractall(partial)
                Path(partial, folder.name).rename(folder)
    return tree

"""A fitted scikit-learn model as a network. Its features are the inputs, each flattened, side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, compose, helper, numpy_helper

from . import Refused

Arrays = Mapping[str, Any]
_LEAST_CHANCE = 1e-5  # a forest gives none at all to some classes
_OPSETS = {"": 18, "ai.onnx.ml": 3}


class Estimator:
    """Gives one label's values, or for a classifier the logarithm of each class's probability."""

    def __init__(self, model: Any, probe: Arrays, labels: Arrays) -> None:
        self._model, self._probe = model, probe
        self._features = np.hstack([values.reshape(len(values), -1) for values in probe.values()])
        (self._name, values), *others = labels.items()
        self._classes, self._shape = getattr(model, "classes_", None), values.shape[1:]
        width = self._features.shape[1]
        if others or getattr(model, "n_features_in_", None) != width:
            raise Refused(f"a scikit-learn model must be fitted to one label, on all {width} numbers of the inputs")
        if self._classes is not None:
            classes = np.asarray(self._classes)
            if not hasattr(model, "predict_proba") or classes.ndim != 1 or classes.dtype.kind not in "biuf":
                raise Refused("a scikit-learn classifier needs predict_proba, and one numbered class an example")
            self._shape = (max(int(classes.max()), int(values.max())) + 1,)
            self._places = (classes[:, None] == np.arange(self._shape[0])).astype(np.float32)

    def outputs(self) -> dict[str, Any]:
        """On the probe, by scikit-learn itself."""
        if self._classes is None:
            return {self._name: np.asarray(self._model.predict(self._features), np.float32)}
        chances = self._model.predict_proba(self._features) @ self._places
        return {self._name: np.log(np.maximum(chances, _LEAST_CHANCE))}

    def export(self) -> bytes:
        """As ONNX, for a batch of one."""
        model = compose.add_prefix(self._converted(), "model/")
        graph, features, result = model.graph, model.graph.input[0].name, model.graph.output[-1].name
        stored = {"/row": np.array([1, -1]), "/shape": np.array([1, *self._shape])}
        before = [helper.make_node("Cast", [name], [f"/{name}/real"], to=TensorProto.FLOAT) for name in self._probe]
        before += [helper.make_node("Reshape", [f"/{name}/real", "/row"], [f"/{name}/flat"]) for name in self._probe]
        before += [helper.make_node("Concat", [f"/{name}/flat" for name in self._probe], [features], axis=1)]
        after = [helper.make_node("Reshape", [result, "/shape"], [self._name])]
        if self._classes is not None:
            stored = {"/row": stored["/row"], "/places": self._places, "/least": np.array(_LEAST_CHANCE, np.float32)}
            after = [
                helper.make_node("MatMul", [result, "/places"], ["/chances"]),
                helper.make_node("Max", ["/chances", "/least"], ["/kept"]),
                helper.make_node("Log", ["/kept"], [self._name]),
            ]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), [1, *values.shape[1:]])
            for name, values in self._probe.items()
        ]
        output = helper.make_tensor_value_info(self._name, TensorProto.FLOAT, [1, *self._shape])
        tensors = [*graph.initializer, *(numpy_helper.from_array(values, name) for name, values in stored.items())]
        whole = helper.make_graph([*before, *graph.node, *after], "model", inputs, [output], tensors)
        opsets = {"": _OPSETS[""]} | {found.domain: found.version for found in model.opset_import}
        imports = [helper.make_opsetid(*pair) for pair in opsets.items()]
        return bytes(helper.make_model(whole, opset_imports=imports, ir_version=8).SerializeToString())

    def _converted(self) -> Any:
        try:
            from skl2onnx import to_onnx
        except ImportError:
            raise Refused("a scikit-learn model needs nightlab's extra 'trees': reinstall with it") from None
        options = None if self._classes is None else {"zipmap": False}
        try:
            return to_onnx(self._model, self._features[:1].astype(np.float32), options=options, target_opset=_OPSETS)
        except (RuntimeError, NameError, TypeError, ValueError) as error:  # its own errors are the first
            cause = " ".join(str(error).split())[:200]
            raise Refused(f"skl2onnx cannot convert the model, so yield ONNX of your own: {cause}") from error

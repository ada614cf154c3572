"""A model as arrays, and HiGHS on it."""

from dataclasses import dataclass, replace

import highspy
import numpy as np
from scipy import sparse

TOLERANCE = 0.999e-6  # just inside the verifier's
LARGEST_SEMI = 1e7  # stands in for the missing bound of a semi-continuous variable
Status = highspy.HighsModelStatus
Presolve = highspy.HighsPresolveStatus


@dataclass(frozen=True)
class Model:
    cost: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    matrix: sparse.csr_array
    row_lower: np.ndarray
    row_upper: np.ndarray

    def violations(self, x):
        """What has to be added to each row for it to hold."""
        rows = self.matrix @ x
        return np.clip(rows, self.row_lower, self.row_upper) - rows

    def broken(self, x):
        return np.count_nonzero(abs(self.violations(x)) > TOLERANCE)

    def feasible(self, x):
        return bool(
            ((x >= self.lower - TOLERANCE) & (x <= self.upper + TOLERANCE)).all()
            and (abs(x - x.round())[self.integer] <= TOLERANCE).all()
            and (abs(self.violations(x)) <= TOLERANCE).all()
        )

    def rounded(self, x):
        return np.clip(np.where(self.integer, np.round(x), x), self.lower, self.upper)

    def fixing(self, columns, x):
        return replace(self, lower=np.where(columns, x, self.lower), upper=np.where(columns, x, self.upper))

    def relaxation(self):
        return replace(self, integer=np.zeros_like(self.integer))

    def grain(self):
        """The costs of all points are multiples of it, or it is 0."""
        if self.cost.any() and not self.cost[~self.integer].any():
            for unit in 10.0 ** np.arange(5):
                if abs((whole := (self.cost * unit).round()) - self.cost * unit).max() < 1e-9 < 1e15 - abs(whole).max():
                    return np.gcd.reduce(whole.astype(np.int64)) / unit
        return 0.0

    def widened(self, columns, cost, upper, integer):
        """With more columns, each from 0 to `upper`."""
        count = columns.shape[1]
        added = {"cost": cost, "lower": 0.0, "upper": upper, "integer": integer}
        arrays = {name: np.append(getattr(self, name), np.full(count, value)) for name, value in added.items()}
        return replace(self, matrix=sparse.hstack([self.matrix, columns], format="csr"), **arrays)

    def highs(self, seconds, **options):
        highs, matrix = highspy.Highs(), self.matrix
        usual = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0, "time_limit": max(seconds, 1e-3)}
        for name, value in (usual | options).items():
            highs.setOptionValue(name, value)
        highs.passModel(
            *(len(self.cost), len(self.row_lower), matrix.nnz),
            *(highspy.MatrixFormat.kRowwise, highspy.ObjSense.kMinimize, 0.0),
            *(self.cost, self.lower, self.upper, self.row_lower, self.row_upper),
            *(matrix.indptr, matrix.indices, matrix.data, self.integer.astype(np.int32)),
        )
        return highs

    def exact(self, x, seconds):
        """The point with whole integers; and if a row then breaks, with its continuous part solved for again."""
        if self.feasible(x := self.rounded(x)):
            return x
        highs = self.fixing(self.integer, x).relaxation().highs(seconds, primal_feasibility_tolerance=1e-9)
        found = solution(highs)
        return found if found is not None and self.feasible(found := self.rounded(found)) else None


def solution(highs):
    highs.run()
    found = highs.getSolution()
    return np.array(found.col_value) if found.value_valid else None


def read(instance):
    """The model, with a binary switch for each semi-continuous variable; and whether no point is lost by that."""
    shape = len(instance["row_lower"]), len(instance["cost"])
    matrix = sparse.csr_array((instance["data"], instance["indices"], instance["indptr"]), shape)
    lower, upper, semi = instance["lower"], instance["upper"], instance["semi"]
    semi = semi & ((lower > 0) | (upper < 0))
    bounds = np.where(semi, np.minimum(lower, 0), lower), np.where(semi, np.maximum(upper, 0), upper)
    model = Model(instance["cost"], *bounds, instance["integer"], matrix, instance["row_lower"], instance["row_upper"])
    if not (count := semi.sum()):
        return model, True
    model = model.widened(sparse.csr_array((shape[0], count)), 0.0, 1.0, True)
    chosen, ends = sparse.eye_array(shape[1], format="csr")[np.flatnonzero(semi)], np.array([lower[semi], upper[semi]])
    capped = np.nan_to_num(ends, posinf=LARGEST_SEMI + lower[semi].max(), neginf=upper[semi].min() - LARGEST_SEMI)
    switches = [sparse.hstack([chosen, sparse.diags_array(-end)]) for end in capped]
    return replace(
        model,
        matrix=sparse.vstack([model.matrix, *switches], format="csr"),
        row_lower=np.append(model.row_lower, np.repeat([0, -np.inf], count)),
        row_upper=np.append(model.row_upper, np.repeat([np.inf, 0], count)),
    ), bool(np.isfinite(ends).all())


class Reduced:
    """What HiGHS's presolve leaves of a model. `model` is None if that is not a mixed-integer program."""

    def __init__(self, whole, seconds):
        self._highs, self.model = whole.highs(seconds), None
        self._highs.presolve()
        status = self._highs.getModelPresolveStatus()
        self._changed = status == Presolve.kReduced
        if status in (Presolve.kNotReduced, Presolve.kTimeout):
            self.model = whole
        elif self._changed:
            lp = self._highs.getPresolvedLp()
            integer = np.array([kind == highspy.HighsVarType.kInteger for kind in lp.integrality_], bool)
            arrays = lp.a_matrix_.value_, lp.a_matrix_.index_, lp.a_matrix_.start_
            matrix = sparse.csc_array(arrays, (lp.num_row_, lp.num_col_)).tocsr()
            columns = map(np.array, (lp.col_cost_, lp.col_lower_, lp.col_upper_))
            if integer.any():
                self.model = Model(*columns, integer, matrix, np.array(lp.row_lower_), np.array(lp.row_upper_))

    def restore(self, x):
        if not self._changed:
            return x
        point = highspy.HighsSolution()
        point.col_value, point.value_valid = x, True
        self._highs.postsolve(point)
        return np.array(self._highs.getSolution().col_value)

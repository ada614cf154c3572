"""A model as arrays, and HiGHS on it."""

from dataclasses import dataclass, replace

import highspy
import numpy as np
from scipy import sparse

TOLERANCE = 0.999e-6  # just inside the verifier's
LARGEST_SEMI = 1e7  # stands in for the missing bound of a semi-continuous variable
Status = highspy.HighsModelStatus


@dataclass(frozen=True)
class Model:
    cost: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    matrix: sparse.csr_array
    row_lower: np.ndarray
    row_upper: np.ndarray
    offset: float = 0.0

    def value(self, x):
        return self.cost @ x + self.offset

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

    def only(self, columns, x):
        """The model in these columns, while the others keep their values in x."""
        taken = self.matrix @ np.where(columns, 0, x)
        kept = (array[columns] for array in (self.cost, self.lower, self.upper, self.integer))
        return Model(*kept, self.matrix[:, columns], self.row_lower - taken, self.row_upper - taken)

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
            *(highspy.MatrixFormat.kRowwise, highspy.ObjSense.kMinimize, self.offset),
            *(self.cost, self.lower, self.upper, self.row_lower, self.row_upper),
            *(matrix.indptr, matrix.indices, matrix.data, self.integer.astype(np.int32)),
        )
        return highs

    def exact(self, x, seconds, **options):
        """The point with whole integers; and if a row then breaks, with its continuous part solved for again."""
        if self.feasible(x := self.rounded(x)):
            return x
        rest = self.fixing(self.integer, x).relaxation()
        found = solution(rest.highs(seconds, primal_feasibility_tolerance=1e-9, **options))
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
    sides = instance["row_lower"], instance["row_upper"]
    model = Model(instance["cost"], *bounds, instance["integer"], matrix, *sides, instance["offset"])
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

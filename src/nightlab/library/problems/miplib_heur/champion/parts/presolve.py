"""HiGHS's presolve, with the ways there and back."""

import highspy
import numpy as np
from parts.linear import Model
from scipy import sparse

Presolve = highspy.HighsPresolveStatus


class Reduced:
    """What presolve leaves of a model. `model` is None if that is not a mixed-integer program."""

    def __init__(self, whole, seconds, seed):
        self._highs, self.model = whole.highs(seconds, random_seed=seed), None
        for column in range(len(whole.cost)):  # only their names tell which columns are left
            self._highs.passColName(column, str(column))
        self._highs.presolve()
        status = self._highs.getModelPresolveStatus()
        self._changed = status == Presolve.kReduced
        if status in (Presolve.kNotReduced, Presolve.kTimeout):
            self.model = whole
        elif self._changed:
            self._read(self._highs.getPresolvedLp())

    def _read(self, lp):
        integer = np.array([kind == highspy.HighsVarType.kInteger for kind in lp.integrality_], bool)
        if not integer.any():
            return
        arrays = lp.a_matrix_.value_, lp.a_matrix_.index_, lp.a_matrix_.start_
        matrix = sparse.csc_array(arrays, (lp.num_row_, lp.num_col_)).tocsr()
        columns = map(np.array, (lp.col_cost_, lp.col_lower_, lp.col_upper_))
        self.model = Model(*columns, integer, matrix, np.array(lp.row_lower_), np.array(lp.row_upper_), lp.offset_)
        # Presolve may shift and scale a column. Two points show by how much.
        self._origins = np.array([int(name) if name.isdigit() else 0 for name in lp.col_names_])
        base = self.model.rounded(np.zeros(len(integer)))
        low, high = (self.restore(base + step)[self._origins] for step in (0, 1))
        self._scale = np.where(abs(high - low) > 1e-9, high - low, 1)
        self._shift = low - self._scale * base

    def restore(self, x):
        if not self._changed:
            return x
        point = highspy.HighsSolution()
        point.col_value, point.value_valid = x, True
        self._highs.postsolve(point)
        return np.array(self._highs.getSolution().col_value)

    def reduce(self, x):
        """The reverse of `restore`. Where presolve has merged columns, the point may break some rows."""
        return self.model.rounded((x[self._origins] - self._shift) / self._scale if self._changed else x)

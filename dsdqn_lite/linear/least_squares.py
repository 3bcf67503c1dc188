"""The learner that solves for the whole head."""

import numpy as np

from .fitted import NO_ACTION, Fitted
from .settings import LinearSettings

MOST_FEATURES = 2048


class LeastSquares(Fitted):
    """One run's learner. It moves each w(a) by (ΦᵀΦ + damping × v × I)⁻¹ Φᵀ(y − Φw(a)).

    Φ holds the states in which a was taken, y their λ-returns, and v the features' mean variance.
    The bias, which is the last feature, is not damped. So scaling or shifting φ changes no Q-value.
    """

    def __init__(self, w: np.ndarray, settings: LinearSettings) -> None:
        super().__init__(w, settings)
        actions, d = w.shape
        self.gram = np.zeros((actions, d, d))  # each action's ΦᵀΦ, over the first `summed` rows
        self.summed = 0
        self.origin = np.zeros(d)

    def write(self, phi: np.ndarray, action: int, reward: float, discount: float) -> None:
        if self.rows == 0:  # rows are kept as differences, so that an offset costs no digits
            self.origin[:-1] = phi[:-1]
        super().write(phi - self.origin, action, reward, discount)

    def fit(self) -> None:
        self.sum_up_to(self.rows - 1)  # the last row is no step, and may be written again
        phi, action, rows = self.phi[: self.rows], self.action[: self.rows], np.arange(self.rows)
        w = self.w.copy()
        w[:, -1] += w @ self.origin
        q = (phi @ w.T.astype(np.float32)).T.copy()  # a third quicker than w @ phi.T
        errors = np.zeros_like(q)
        errors[action, rows] = np.where(action == NO_ACTION, 0, self.targets(q) - q[action, rows])

        total = self.gram.sum(axis=0) / self.gram[:, -1, -1].sum()
        variance = (total.diagonal() - total[-1] ** 2)[:-1].mean()
        damping = np.full(len(total), self.settings.damping * (variance if variance > 0 else 1))
        damping[-1] = 1e-9  # for an action that has not been taken yet
        change = np.linalg.solve(self.gram + np.diag(damping), (errors @ phi)[..., None])[..., 0]
        change[:, -1] -= change @ self.origin
        self.w += change

    def forget(self, count: int) -> None:
        self.sum_up_to(self.rows)
        self.gram -= self.products(slice(count))
        super().forget(count)
        self.summed = self.rows

    def sum_up_to(self, row: int) -> None:
        self.gram += self.products(slice(self.summed, row))
        self.summed = row

    def products(self, rows: slice) -> np.ndarray:
        phi, action = self.phi[rows].astype(float), self.action[rows]
        parts = (phi[action == a] for a in range(len(self.w)))
        return np.array([part.T @ part for part in parts])


def require_narrow(features: int) -> None:
    if not 1 <= features <= MOST_FEATURES:
        raise ValueError(
            f"The least-squares learner takes 1 to {MOST_FEATURES:,} features, not {features:,}. "
            'Use fewer, or learner="online".'
        )

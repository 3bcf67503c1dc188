"""Where a figure is drawn."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def chosen_axes(ax: Axes | None) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise ValueError(f"ax must be one set of Matplotlib axes, not {type(ax).__name__}.")
    return ax or plt.gca()

"""The class of our figures. It has a module of its own, as matplotlib is slow to import."""

from matplotlib.figure import Figure

from sparring.display.figures import png


class Plot(Figure):
    """A figure that a notebook shows although pyplot has not been set up."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png(self), {"width": round(110 * self.get_figwidth())}

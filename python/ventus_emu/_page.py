"""Results that have an HTML page."""

from abc import ABC, abstractmethod
from html import escape
from os import PathLike

from ._native import _save_page

FRAME_HEIGHT_PIXELS = 800


class Paged(ABC):
    @property
    @abstractmethod
    def html(self) -> str:
        """The whole page, which works offline."""

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the page to a file."""
        _save_page(path, self.html)

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and script apart from the notebook's. Without the base, the page's links to its
        # own sections would load the notebook into the frame.
        page = self.html.replace("<title>", '<base href="about:srcdoc"><title>', 1)
        style = f"width: 100%; height: {FRAME_HEIGHT_PIXELS}px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'

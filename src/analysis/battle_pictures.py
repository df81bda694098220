"""Drawing a battle from above."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..envs.sc2sim.tables import Scenario
from ..envs.sc2sim.terrain import passable_cells
from ..envs.sc2sim.units import GROUND

WIDTH, CAPTION = 360, 46  # in pixels; a panel is as high as its battle needs
FINE = 2  # it is drawn this much larger and then shrunk, which smooths the edges
MARGIN = 2.5  # map cells around the units
STEP_MILLISECONDS, END_MILLISECONDS = 250, 2000
ALLY, ENEMY, INK, FAINT = "#0072B2", "#D55E00", "#1C2127", "#9AA3AD"
FLOOR, WALL, HEALTH, SHIELD = "#F5F6F7", "#C9CED4", "#009E73", "#56B4E9"


class Marker(NamedTuple):
    unit: int  # allies first, then enemies
    x: float
    y: float
    health: float  # as a share of the most, like `shield`
    shield: float


class Panel(NamedTuple):
    title: str
    caption: str
    units: Sequence[Marker]
    aims: Sequence[tuple[int, int]] = ()  # who is told to attack or heal whom
    outlines: Sequence[Marker] = ()
    sight: tuple[Marker, float] | None = None  # whose view this is, and its radius


class Camera:
    """A fixed view that holds all of `markers`."""

    def __init__(self, scenario: Scenario, markers: Sequence[Marker]) -> None:
        self.kinds, self.n_allies = scenario.allies + scenario.enemies, len(scenario.allies)
        places = np.array([(marker.x, marker.y) for marker in markers])
        self.centre = (places.min(0) + places.max(0)) / 2
        extent = np.ptp(places, axis=0) + 2 * MARGIN
        self.scale = FINE * WIDTH / extent.max()
        self.height = CAPTION + round(WIDTH * extent[1] / extent.max())
        self.font = ImageFont.load_default(13 * FINE)
        self.ground = Image.new("RGB", (FINE * WIDTH, FINE * self.height), WALL)
        pen = ImageDraw.Draw(self.ground)
        for y, x in np.argwhere(passable_cells(scenario.terrain)[GROUND]):
            pen.rectangle(self._box(x + 0.5, y + 0.5, 0.5), FLOOR)

    def draw(self, panel: Panel) -> Image.Image:
        picture = self.ground.copy()
        pen = ImageDraw.Draw(picture)
        if panel.sight:
            observer, radius = panel.sight
            pen.ellipse(self._box(observer.x, observer.y, radius), outline=FAINT, width=FINE)
        places = {marker.unit: self._point(marker.x, marker.y) for marker in panel.units}
        for aim in panel.aims:
            if places.keys() >= set(aim):
                pen.line([places[unit] for unit in aim], ALLY, FINE)
        for marker in panel.units:
            self._draw_unit(pen, marker)
        for unit, x, y, *_ in panel.outlines:
            pen.ellipse(self._box(x, y, self.kinds[unit].radius), outline=INK, width=FINE)
        pen.rectangle((0, 0, FINE * WIDTH, FINE * CAPTION), "white")
        pen.text((4 * FINE, 5 * FINE), panel.title, INK, self.font)
        pen.text((4 * FINE, 24 * FINE), panel.caption, "#505A66", self.font)
        return picture.reduce(FINE)

    def _draw_unit(self, pen: ImageDraw.ImageDraw, marker: Marker) -> None:
        kind = self.kinds[marker.unit]
        left, top, right, _ = box = self._box(marker.x, marker.y, kind.radius)
        pen.ellipse(box, ALLY if marker.unit < self.n_allies else ENEMY)
        bars = [(marker.health, HEALTH), (marker.shield, SHIELD)][: 1 + bool(kind.shield_max)]
        for row, (share, colour) in enumerate(bars, 1):
            y = top - 4 * FINE * row
            pen.rectangle((left, y, right, y + 2.5 * FINE), WALL)
            if share > 0:
                filled = left + (right - left) * min(share, 1)
                pen.rectangle((left, y, filled, y + 2.5 * FINE), colour)

    def _point(self, x: float, y: float) -> tuple[float, float]:
        east, north = (np.array([x, y]) - self.centre) * self.scale
        return FINE * WIDTH / 2 + east, FINE * (self.height + CAPTION) / 2 - north

    def _box(self, x: float, y: float, radius: float) -> tuple[float, float, float, float]:
        return (*self._point(x - radius, y + radius), *self._point(x + radius, y - radius))


def animate(camera: Camera, frames: Sequence[Sequence[Panel]]) -> bytes:
    """A GIF in which each frame's panels stand side by side."""
    pictures = []
    for panels in frames:
        picture = Image.new("RGB", ((WIDTH + 8) * len(panels) - 8, camera.height), "white")
        for index, panel in enumerate(panels):
            picture.paste(camera.draw(panel), ((WIDTH + 8) * index, 0))
        pictures.append(picture.quantize(64, Image.Quantize.MAXCOVERAGE))
    durations = [STEP_MILLISECONDS] * (len(frames) - 1) + [END_MILLISECONDS]
    file = BytesIO()
    pictures[0].save(
        file, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0
    )
    return file.getvalue()

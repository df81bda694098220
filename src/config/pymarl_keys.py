"""The original pymarl's key names, which also stand for its agent and its optimiser."""

from math import ceil
from types import SimpleNamespace

from pydantic import PositiveInt

from ..utils.settings import Settings
from .layers import Layer, merge

RENAMED = {
    "rnn_hidden_dim": "hidden_dim",
    "target_update_interval": "target_update_interval_or_tau",
}
IMPLIED = {"use_rnn": True, "optimiser": "rmsprop"}


class PymarlSettings(Settings):
    rnn_hidden_dim: PositiveInt | None = None
    target_update_interval: PositiveInt | None = None
    batch_size_run: PositiveInt
    updates_per_iteration: PositiveInt


def translate(layers: list[Layer]) -> list[Layer]:
    """Put a layer of our keys just before each that has pymarl's, so that later ones still win."""
    merged, implied, translated = merge(layer.values for layer in layers), IMPLIED, []
    for layer in layers:
        if theirs := {key: layer.values[key] for key in RENAMED if key in layer.values}:
            settings = PymarlSettings.from_args(SimpleNamespace(**merged | theirs))
            ours = {RENAMED[key]: getattr(settings, key) for key in theirs}
            if episodes := ours.get("target_update_interval_or_tau"):
                iterations = ceil(episodes / settings.batch_size_run)
                ours["target_update_interval_or_tau"] = iterations * settings.updates_per_iteration
            translated.append(Layer(layer.source, implied | ours))
            implied = {}
        translated.append(layer)
    return translated

"""Values that change with the environment step."""


class DecayThenFlatSchedule:
    """Falls from `start` to `finish` over `time_length` steps, by equal steps or equal ratios."""

    def __init__(self, start: float, finish: float, time_length: float, decay: str = "exp") -> None:
        if decay not in ("linear", "exp"):
            raise ValueError(f"decay must be 'linear' or 'exp', not {decay!r}.")
        self.start, self.finish, self.time_length, self.decay = start, finish, time_length, decay

    def eval(self, T: float) -> float:
        if self.time_length <= T:
            return self.finish
        elapsed = T / self.time_length
        if self.decay == "linear":
            return self.start + (self.finish - self.start) * elapsed
        return self.start ** (1 - elapsed) * self.finish**elapsed

"""pymarl's standard agent. Layer names and order are those of its checkpoint files."""

from types import SimpleNamespace

from pydantic import PositiveInt
from torch import Tensor, nn

from ...utils.settings import Settings
from .agent import Agent, scan


class RNNSettings(Settings):
    hidden_dim: PositiveInt
    use_rnn: bool


class RNNAgent(Agent):
    settings_type = RNNSettings

    def __init__(self, input_shape: int, args: SimpleNamespace) -> None:
        super().__init__()
        settings = RNNSettings.from_args(args)
        self.width, self.recurrent = settings.hidden_dim, settings.use_rnn
        self.fc1 = nn.Linear(input_shape, self.width)
        self.rnn = (nn.GRUCell if self.recurrent else nn.Linear)(self.width, self.width)
        self.fc2 = nn.Linear(self.width, args.n_actions)

    def init_hidden(self) -> Tensor:
        return self.fc1.weight.new_zeros(1, self.width)

    def forward(self, inputs: Tensor, hidden_state: Tensor) -> tuple[Tensor, Tensor]:
        features = self.fc1(inputs).relu()
        if self.recurrent:
            hidden = self.rnn(features, hidden_state.reshape(-1, self.width))
        else:
            hidden = self.rnn(features).relu()
        return self.fc2(hidden), hidden

    def unroll(self, inputs: Tensor, rows_per_step: list[int]) -> Tensor:
        if not self.recurrent:
            return self(inputs, self.init_hidden())[0]
        return self.fc2(self.memories(inputs, rows_per_step))

    def memories(self, inputs: Tensor, rows_per_step: list[int]) -> Tensor:
        """The GRU's states over packed episodes: (rows, inputs) -> (rows, width)."""

        def step(features: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
            hidden = self.rnn(features, hidden)
            return hidden, hidden

        return scan(step, self.fc1(inputs).relu(), self.init_hidden(), rows_per_step)

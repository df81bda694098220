"""pymarl's standard agent. Layer names and order are those of its checkpoint files."""

from types import SimpleNamespace

from torch import Tensor, nn


class RNNAgent(nn.Module):
    def __init__(self, input_shape: int, args: SimpleNamespace) -> None:
        super().__init__()
        self.width, self.recurrent = args.hidden_dim, args.use_rnn
        self.fc1 = nn.Linear(input_shape, self.width)
        self.rnn = (nn.GRUCell if self.recurrent else nn.Linear)(self.width, self.width)
        self.fc2 = nn.Linear(self.width, args.n_actions)

    def init_hidden(self) -> Tensor:
        return self.fc1.weight.new_zeros(1, self.width)

    def forward(self, inputs: Tensor, hidden_state: Tensor) -> tuple[Tensor, Tensor]:
        """(B * N, inputs) and the memory -> (B * N, A) and the next memory, (B * N, width)."""
        features = self.fc1(inputs).relu()
        if self.recurrent:
            hidden = self.rnn(features, hidden_state.reshape(-1, self.width))
        else:
            hidden = self.rnn(features).relu()
        return self.fc2(hidden), hidden

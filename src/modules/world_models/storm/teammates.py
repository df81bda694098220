"""Guesses what the other agents are about to do, from one agent's own latents."""

import torch
from torch import Tensor, nn

from ...nn.transformer import CausalTransformer, KeyValueCache


class TeammatePredictor(nn.Module):
    """Teammates come in the team's order, with the agent itself left out."""

    others: Tensor  # (N, N - 1)

    def __init__(
        self, n_agents: int, n_actions: int, latent_size: int, transformer: CausalTransformer
    ) -> None:
        super().__init__()
        places = torch.arange(n_agents - 1)
        others = places + (places >= torch.arange(n_agents)[:, None])
        self.register_buffer("others", others, persistent=False)
        self.n_actions, width = n_actions, transformer.positions.shape[1]
        self.embedding, self.transformer = nn.Linear(latent_size, width), transformer
        self.head = nn.Linear(width, (n_agents - 1) * n_actions)

    def forward(self, latents: Tensor, cache: KeyValueCache | None = None) -> Tensor:
        """Logits, side by side: (B, T, N, Z) -> (B, T, N, (N - 1) * A). No gradient reaches z."""
        return self.head(along_time(self.transformer, self.embedding(latents.detach()), cache))

    def loss(self, latents: Tensor, actions: Tensor) -> Tensor:
        """The cross-entropy of one-hot `actions` (B, T, N, A), per teammate: (B, T, N)."""
        log_probs = self(latents).unflatten(-1, (-1, self.n_actions)).log_softmax(-1)
        return -(log_probs * actions[:, :, self.others]).sum(-1).mean(-1)


def along_time(
    transformer: CausalTransformer, tokens: Tensor, cache: KeyValueCache | None
) -> Tensor:
    """Each agent's tokens are a sequence of their own: (B, T, N, D) -> the same."""
    outputs = transformer(tokens.transpose(1, 2).flatten(0, 1), cache)
    return outputs.unflatten(0, (len(tokens), -1)).transpose(1, 2)

"""MBVD's model of the agents' GRU states, and its summary of a short imagined future.

R counts rows, each one slot of one episode. A latent is (R, N, L), and the prior reads all of it.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from ..utils.maths import masked_mean
from ..utils.settings import Fraction, Settings
from .nn.layers import mlp
from .nn.stacks import SideBySide


class ImaginedFutureSettings(Settings):
    hidden_dim: PositiveInt
    model_width: PositiveInt
    agent_latent_width: PositiveInt
    action_width: PositiveInt
    horizon: NonNegativeInt
    kl_balance: Fraction
    predict_masks: bool


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    def sample(self, generator: torch.Generator) -> Tensor:
        noise = torch.randn(self.mean.shape, generator=generator, device=self.mean.device)
        return self.mean + noise * (self.log_variance / 2).exp()

    def divergence_from(self, other: "Gaussian") -> Tensor:
        """KL(this ‖ other), of each dimension."""
        log_ratio = self.log_variance - other.log_variance
        distance = (self.mean - other.mean).square() * (-other.log_variance).exp()
        return (log_ratio.exp() - log_ratio + distance - 1) / 2

    def with_gradient(self, share: float) -> "Gaussian":
        """The same values, through which only `share` of a gradient flows."""
        return Gaussian(*(part.detach().lerp(part, share) for part in self))


class ImaginedFuture(nn.Module):
    def __init__(
        self, n_agents: int, n_actions: int, summary_size: int, settings: ImaginedFutureSettings
    ) -> None:
        super().__init__()
        self.settings = settings
        width, latent_width = settings.model_width, settings.agent_latent_width
        joint_width = n_agents * latent_width
        self.encoder = mlp(settings.hidden_dim, width, 2 * latent_width)
        self.decoder = mlp(latent_width, width, settings.hidden_dim)
        self.availability = mlp(latent_width, width, n_actions) if settings.predict_masks else None

        self.latent_embedding = mlp(joint_width, width, width)
        self.action_embedding = nn.Linear(n_actions, settings.action_width)
        self.transition = nn.Sequential(
            *mlp(width + n_agents * settings.action_width, width, width),
            nn.Linear(width, 2 * joint_width),
        )
        self.past_latent = mlp(joint_width, width, joint_width)
        self.past_actions = SideBySide(mlp(joint_width, width, n_actions) for _ in range(n_agents))
        self.reader = nn.GRUCell(joint_width, summary_size)

    def posterior(self, memories: Tensor) -> Gaussian:
        """From the agents' GRU states, (R, N, H)."""
        return Gaussian(*self.encoder(memories).chunk(2, -1))

    def prior(self, latents: Tensor, actions: Tensor) -> Gaussian:
        """Of the next latents, after one-hot `actions` (R, N, A)."""
        parts = [
            self.latent_embedding(latents.flatten(1)),
            self.action_embedding(actions).flatten(1),
        ]
        outputs = self.transition(torch.cat(parts, -1))
        return Gaussian(*outputs.unflatten(-1, (latents.shape[1], -1)).chunk(2, -1))

    def losses(
        self,
        posterior: Gaussian,
        memories: Tensor,
        avail_actions: Tensor,
        last_actions: Tensor,
        generator: torch.Generator,
    ) -> dict[str, Tensor]:
        """Each is a mean over elements. Rows are in order, episode after episode.

        `last_actions` (R, N, A) is one-hot, and zero in an episode's first row.
        """
        follows = last_actions.any(-1, keepdim=True)
        latents = posterior.sample(generator)
        last_latents = latents.roll(1, 0) * follows
        prior = self.prior(last_latents, last_actions)
        share, zeros = self.settings.kl_balance, torch.zeros_like(prior.mean)
        divergence = posterior.with_gradient(1 - share).divergence_from(prior.with_gradient(share))

        imagined = prior.sample(generator).flatten(1)
        latent_errors = self.past_latent(imagined).view_as(latents) - last_latents.detach()
        logits = self.past_actions(imagined[:, None].expand(-1, latents.shape[1], -1))
        losses = {
            "reconstruction_loss": F.mse_loss(self.decoder(latents), memories),
            "kl_loss": divergence.mean(),
            "prior_kl_loss": masked_mean(prior.divergence_from(Gaussian(zeros, zeros)), follows),
            "past_latent_loss": masked_mean(latent_errors.square(), follows),
            "past_action_loss": masked_mean(-last_actions * logits.log_softmax(-1), follows),
        }
        if self.availability:
            masks = self.availability(latents)
            losses["avail_loss"] = F.binary_cross_entropy_with_logits(masks, avail_actions.float())
        return losses

    def imagine(
        self, latents: Tensor, qs: Tensor, masks: Tensor, q_head: Callable[[Tensor], Tensor]
    ) -> list[Tensor]:
        """These latents and `horizon` more, by greedy actions. `qs` and `masks` are (R, N, A)."""
        future = [latents]
        for step in range(self.settings.horizon):
            with torch.no_grad():
                if step:
                    qs, masks = q_head(self.decoder(future[-1])), self._masks(future[-1], masks)
                actions = qs.masked_fill(~masks, -torch.inf).argmax(-1)
            future.append(self.prior(future[-1], F.one_hot(actions, qs.shape[-1]).float()).mean)
        return future

    def summarise(self, future: list[Tensor]) -> Tensor:
        """Read from the last latent to the first: (R, summary_size)."""
        summary = self.reader(future[-1].flatten(1))
        for latents in reversed(future[:-1]):
            summary = self.reader(latents.flatten(1), summary)
        return summary

    def _masks(self, latents: Tensor, earlier: Tensor) -> Tensor:
        """The actions that are more likely available than not, and the likeliest in any case."""
        if not self.availability:
            return earlier
        logits = self.availability(latents)
        return logits >= logits.amax(-1, keepdim=True).clamp(max=0)

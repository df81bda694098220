from math import log

import pytest
import torch
from support import generator, make_args, make_training

from mact.learners.transitions import Transitions
from mact.modules.imagined_future import Gaussian, ImaginedFuture, ImaginedFutureSettings


def make_model(*words):
    """Of two agents with two actions."""
    return ImaginedFuture(2, 2, 5, ImaginedFutureSettings.from_args(make_args(*words, alg="mbvd")))


def test_each_loss_has_its_hand_worked_value():
    model = make_model()
    with torch.no_grad():  # so that each head gives its last bias
        for weight in model.parameters():
            weight.zero_()
        model.transition[-1].bias.view(2, 2, 2)[:, 1] = log(4)  # the prior is N(0, 4)
        model.availability[-1].bias += log(3)
    # The posterior is N(2, e^-40), whose samples are its mean. Rows 0 and 2 begin an episode.
    mean = torch.full((3, 2, 2), 2.0, requires_grad=True)
    last_actions = torch.eye(2) * torch.tensor([0, 1, 0])[:, None, None]
    losses = model.losses(
        Gaussian(mean, torch.full_like(mean, -40)),
        torch.full((3, 2, 8), 0.5),
        torch.tensor([True, False]).expand(3, 2, 2),
        last_actions,
        generator(),
    )
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "reconstruction_loss": 0.25,
            "kl_loss": (40 + log(4) + 2**2 / 4 - 1) / 2,
            "prior_kl_loss": (4 - log(4) - 1) / 2,
            "past_latent_loss": 2**2,
            "past_action_loss": log(2) / 2,  # a mean over actions, as over all other elements
            "avail_loss": -(log(0.75) + log(0.25)) / 2,
        }
    )
    (losses["kl_loss"] + losses["past_latent_loss"]).backward()
    assert mean.grad.sum().item() == pytest.approx(0.3 * 2 / 4)
    to_prior = model.transition[-1].bias.grad.view(2, 2, 2)[:, 0]
    assert to_prior.sum().item() == pytest.approx(-0.7 * 2 / 4)


@pytest.mark.parametrize(("predict_masks", "later_actions"), [(True, [0, 0]), (False, [0, 1])])
def test_the_future_follows_greedy_available_actions(predict_masks, later_actions):
    model, taken = make_model(f"predict_masks={predict_masks}"), []
    model.action_embedding.register_forward_pre_hook(lambda _, a: taken.append(a[0].argmax(-1)))
    if predict_masks:  # neither is likely, so the likelier is available
        model.availability[-1].weight.data.zero_()
        model.availability[-1].bias.data = torch.tensor([-1.0, -2.0])
    latents, masks = torch.rand(1, 2, 2), torch.tensor([[[True, False], [True, True]]])
    qs = torch.tensor([0.0, 1.0]).expand(1, 2, 2)
    future = model.imagine(latents, qs, masks, lambda memories: qs)
    assert torch.cat(taken).tolist() == [[0, 1], later_actions, later_actions]
    assert len(future) == 4
    torch.testing.assert_close(future[1], model.prior(latents, torch.eye(2)[None]).mean)


def test_the_future_is_read_from_last_to_first():
    model, (now, later) = make_model(), torch.rand(2, 1, 2, 2)
    expected = model.reader(now.flatten(1), model.reader(later.flatten(1)))
    assert torch.equal(model.summarise([now, later]), expected)


def test_both_mixers_read_the_summary_and_the_td_error_trains_it(door, monkeypatch):
    training = make_training(alg="mbvd", env=door)
    learner, batch, read = training.learner, training.runner.run(), []
    for mixer in (learner.mixer, learner.target_mixer):
        mixer.register_forward_pre_hook(lambda _, inputs: read.append(inputs[1]))
    monkeypatch.setattr(learner.model, "losses", lambda *_: {})
    before = learner.model.reader.weight_ih.clone()
    learner.update(batch, Transitions.of(batch))
    online, target = read
    assert torch.equal(online, target[:, :-1])
    assert torch.equal(target[..., :8], batch["state"])
    assert target[..., 8:].abs().min() > 0
    assert not torch.equal(learner.model.reader.weight_ih, before)
    assert learner.model.transition[-1].weight.grad.any()


def test_memories_give_the_q_values_with_which_the_agents_act():
    training = make_training("batch_size_run=2", alg="mbvd")
    mac, batch = training.mac, training.runner.run()
    mac.init_hidden(2)
    acted = torch.stack([mac.forward(batch, t) for t in range(5)], 1)
    torch.testing.assert_close(mac.agent.fc2(mac.memories(batch))[:, :5], acted)

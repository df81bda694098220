from functools import partial
from itertools import product
from unittest.mock import patch

import pytest
import torch
from support import SMALL_LAYOUT, WORLD_MODELS, generator, make_args, randomise
from torch.testing import assert_close

from mact.components.entity_layout import EntityLayout
from mact.components.segments import RECALLED_ACTIONS
from mact.modules import world_models
from mact.modules.nn.transformer import compile_each
from mact.modules.views import AgentView
from mact.modules.world_models import REGISTRY
from mact.modules.world_models.interface import Segments
from mact.modules.world_models.tokenizer import VQTokenizer
from mact.utils.errors import UsageError

B, T, N = 2, 4, 3


PAPERS_PARTS = "n_tokens=8 piece_width=null code_width=6 token_width=16"


def build(*updates):
    """Its observations have 8 pieces."""
    torch.manual_seed(0)
    args = make_args("piece_width=2", *updates)
    layout = SMALL_LAYOUT if args.use_entity_layout else EntityLayout.flat(13, N, 4)
    tokenizer = VQTokenizer(layout, args)
    tokenizer.losses(torch.rand(200, 13), generator())
    return randomise(world_models.build(tokenizer, args))


@pytest.fixture(params=product(WORLD_MODELS, ["ours", "papers"]), ids="-".join)
def make_model(request):
    form, parts = request.param
    return partial(build, form, *(PAPERS_PARTS.split() if parts == "papers" else ()))


def make_segments():
    valid = torch.tensor([[True] * 4, [True, True, False, False]])
    return Segments(
        obs=torch.rand(B, T + 1, N, 13),
        avail_actions=torch.rand(B, T + 1, N, 4) > 0.3,
        actions=torch.randint(4, (B, T, N)),
        rewards=torch.rand(B, T),
        continues=valid.clone(),
        valid=valid,
        last_seen=torch.rand(B, N, 13),
        last_actions=torch.randint(4, (B, N, RECALLED_ACTIONS)),
        clock=torch.randint(9, (B,)),
    )


def steps_of(model, segments):
    return AgentView.along(model.tokenizer, segments).at(slice(-1)), segments.actions


def latents_in_training(model, segments):
    """h and e, as a loss of one's own gets them."""
    found = []
    with model.extra_losses.register_forward_hook(lambda _, given, __: found.extend(given[:2])):
        model.losses(segments, generator())
    return found


def hidden_states(model, segments, context=None):
    with model.perceiver.register_forward_hook(lambda *_: context):
        return latents_in_training(model, segments)[0]


def test_the_future_never_changes_the_past(make_model):
    model, segments, other = make_model(), make_segments(), make_segments()
    before = hidden_states(model, segments)
    segments.obs[:, 2:], segments.actions[:, 2:] = other.obs[:, 2:], other.actions[:, 2:]
    after = hidden_states(model, segments)
    assert torch.equal(after[:, :2], before[:, :2])
    assert not torch.allclose(after[:, 2], before[:, 2])


def test_an_agents_state_hears_the_others_only_through_the_perceiver(make_model):
    model, segments, other = make_model(), make_segments(), make_segments()
    context = latents_in_training(model, segments)[1]
    before = hidden_states(model, segments)[:, :, 0]
    segments.obs[:, :, 1:], segments.actions[:, :, 1:] = (
        other.obs[:, :, 1:],
        other.actions[:, :, 1:],
    )
    assert torch.equal(hidden_states(model, segments, context)[:, :, 0], before)
    assert not torch.allclose(hidden_states(model, segments)[:, :, 0], before, atol=1e-4)


def train_on(model, views, actions):
    """Runs the training pass on these very tokens."""
    segments = make_segments()._replace(actions=actions)
    with patch.object(AgentView, "along", return_value=views):
        return latents_in_training(model, segments)


@torch.no_grad()
@pytest.mark.parametrize("n_real", [0, 2])
def test_a_cached_rollout_has_the_states_and_distributions_of_training(make_model, n_real):
    model, outputs, outcomes = make_model("transformer_layers=2"), [], []
    real, actions = steps_of(model, make_segments())
    memory, _ = model.start(real.at(slice(n_real)), actions[:, :n_real])
    views, predictions = [real.at(t) for t in range(n_real + 1)], []
    by_token, is_flat = hasattr(model, "scorer"), isinstance(model, world_models.FlatWorldModel)
    head = model.scorer if by_token else model.to_outcome if is_flat else model.token_head.outputs
    head.register_forward_hook(lambda *call: outputs.append(call[-1]))
    for t in range(n_real, T):
        predictions.append(model.step(memory, views[-1], actions[:, t], generator(t)))
        views.append(predictions[-1].view)

    model.outcome_head.discount.register_forward_hook(lambda *call: outcomes.append(call[1][0]))
    trained = torch.stack(train_on(model, AgentView.stack(views), actions), 3)
    latents = torch.stack([prediction.latents for prediction in predictions], 1)
    assert_close(latents, trained[:, n_real:], atol=1e-4, rtol=0)
    if is_flat:
        done = model.describe_step(views[-2].obs, views[-1].obs)
        rewards = model.outcome_head(outcomes[0][:, -1], done)[0]
    else:
        rewards = model.outcome_head.reward(outcomes[0][:, -1]).mean(-1)
    assert_close(predictions[-1].reward, rewards)
    *drawn, trained = outputs
    if by_token:
        drawn = torch.cat(drawn).view(-1, 8, B, N, 16).permute(2, 0, 3, 1, 4)
        trained = trained.view(B, T, N, 8, 16)[:, n_real:]
    else:
        drawn, trained = torch.stack(drawn, 1), trained[:, n_real:]
    assert_close(drawn, trained, atol=1e-3, rtol=1e-4)


def test_at_the_token_level_a_step_has_k_plus_2_positions_and_each_token_follows_the_last():
    model, logits = build("world_model=token_transformer"), []
    segments = make_segments()
    views, actions = AgentView.along(model.tokenizer, segments), segments.actions
    assert model.start(views.at(slice(2)), actions[:, :2])[0].length == 2 * (8 + 2)
    model.scorer.register_forward_hook(lambda *call: logits.append(call[-1]))
    train_on(model, views, actions)
    views.tokens[0, -1, 1, 3] = (views.tokens[0, -1, 1, 3] + 1) % 16
    train_on(model, views, actions)
    moved = (logits[0] != logits[1]).any(-1).view(B, T, N, 8).nonzero()
    assert moved.tolist() == [[0, T - 1, 1, k] for k in range(4, 8)]


def moved_by(model, row, agent):
    """Pairs of row and agent. The rows are the agent, two enemies and two allies."""
    embedded, hidden = torch.rand(1, N, 5, 8), torch.randn(1, N, 16)
    changed = embedded.clone()
    changed[0, agent, row] += 1
    before, after = (model.pool_expectations(rows, hidden)[0][0] for rows in (embedded, changed))
    return (after != before).any(-1).T.nonzero().tolist()


def test_in_one_round_agents_hear_of_a_unit_only_from_the_rows_that_describe_it():
    model = build("message_rounds=1")
    assert moved_by(model, row=2, agent=0) == [[2, 0], [2, 1], [2, 2]]
    assert moved_by(model, row=0, agent=1) == [[0, 1], [3, 0], [4, 2]]


def test_in_a_second_what_one_agent_says_of_an_enemy_reaches_the_others_own_rows():
    moved = moved_by(build("message_rounds=2"), row=2, agent=0)
    assert [agent for row, agent in moved if row == 0] == [0, 1, 2]


@pytest.mark.parametrize("layout", REGISTRY)
@pytest.mark.parametrize(
    ("before", "after", "changed"),
    [
        ("K_cpc=3", "K_cpc=1", "cpc_loss"),
        ("lambda_cpc=0.75", "lambda_cpc=0.1", "cpc_loss"),
        ("cpc_dropout=0", "cpc_dropout=0.5", "cpc_loss"),
        ("cpc_mode=per_agent", "cpc_mode=team", "cpc_loss"),
        ("cpc_mode=team", "cpc_mode=team action_agg=sum", "cpc_loss"),
        ("cpc_mode=team", "cpc_mode=team action_agg=max", "cpc_loss"),
        ("cpc_candidates=4", "cpc_candidates=null", "cpc_loss"),
        ("use_ce_for_reward=True", "use_ce_for_reward=False", "reward_loss"),
        ("use_ce_for_reward=False", "use_ce_for_reward=False symlog_reward=False", "reward_loss"),
    ],
)
def test_a_switch_changes_its_own_loss_and_no_other(layout, before, after, changed):
    models = [build(f"world_model={layout}", *text.split()) for text in (before, after)]
    first, second = (model.state_dict() for model in models)
    shared = {k: v for k, v in first.items() if k in second and v.shape == second[k].shape}
    models[1].load_state_dict(shared, strict=False)
    segments = make_segments()
    first, second = (model.losses(segments, generator()).stats for model in models)
    assert [key for key in first if "loss" in key and first[key] != second[key]] == [changed]


@pytest.mark.parametrize("detached", [True, False])
def test_detached_keys_send_no_gradient_through_the_positives(make_model, detached):
    model, passes = make_model(f"detach_keys={detached}"), []
    model.perceiver.register_forward_hook(lambda *call: passes.append(call[-1]))
    loss = model.losses(make_segments(), generator()).total
    to_context, to_positives = torch.autograd.grad(loss, passes, allow_unused=True)
    assert to_context.any()
    assert (to_positives is None) == detached


def test_dropout_acts_in_training_and_not_in_rollouts(make_model):
    model, segments = make_model("dropout=0.5"), make_segments()
    assert model.losses(segments, generator()).total != model.losses(segments, generator()).total
    views, actions = steps_of(model, segments)
    context = (views.at(slice(2)), actions[:, :2])
    assert torch.equal(model.start(*context)[1], model.start(*context)[1])


@pytest.mark.parametrize("two_hot", [True, False])
def test_padding_never_changes_a_loss(make_model, two_hot):
    model, segments = make_model(f"use_ce_for_reward={two_hot}"), make_segments()
    before = model.losses(segments, generator())
    other = make_segments()
    segments.obs[1, 3:], segments.avail_actions[1, 3:] = (
        other.obs[1, 3:],
        other.avail_actions[1, 3:],
    )
    segments.actions[1, 2:], segments.rewards[1, 2:] = other.actions[1, 2:], 99
    segments.continues[1, 2:] = True
    assert model.losses(segments, generator()) == before
    segments.rewards[1, 1] = 99
    assert model.losses(segments, generator()).total != before.total


def test_the_total_is_the_weighted_sum_and_trains_every_weight_but_the_tokenizer(make_model):
    model = make_model("token_coef=2", "cpc_coef=3")
    total, stats = model.losses(make_segments(), generator())
    plain = stats["reward_loss"] + stats["discount_loss"] + stats["avail_loss"]
    assert_close(total, 2 * stats["token_loss"] + 3 * stats["cpc_loss"] + plain)
    model.tokenizer.zero_grad()
    total.backward()
    assert all(parameter.grad is not None for parameter in model.parameters())
    assert all(parameter.grad is None for parameter in model.tokenizer.parameters())


@pytest.mark.parametrize("has_choice", [True, False])
def test_an_agent_that_observes_zeros_lives_if_it_has_a_choice(make_model, has_choice):
    segments = make_segments()
    segments.obs[:] = 0
    segments.avail_actions[..., 0], segments.avail_actions[..., 1:] = True, has_choice
    assert bool(make_model().losses(segments, generator()).stats["cpc_loss"] > 0) == has_choice


def test_cpc_can_be_turned_off(make_model):
    model = make_model("cpc_coef=0")
    assert "cpc_loss" not in model.losses(make_segments(), generator()).stats
    assert not any("cpc" in name for name in model.state_dict())


@pytest.mark.parametrize(("dropout", "share"), [(0, 0), (1, 1)])
def test_the_share_of_tokens_that_augmentation_changes_is_reported(make_model, dropout, share):
    stats = make_model(f"cpc_dropout={dropout}").losses(make_segments(), generator()).stats
    assert stats["cpc_tokens_changed"] == share


def test_segments_cover_the_longer_of_a_rollout_and_the_cpc_window(make_model):
    assert make_model("horizon=3", "K_cpc=7").segment_length == 7
    assert make_model("horizon=9", "context_steps=2", "K_cpc=7").segment_length == 11
    assert make_model("horizon=3", "K_cpc=7", "cpc_coef=0").segment_length == 1 + 3
    assert make_model("horizon=3", "segment_length=9").segment_length == 9
    with pytest.raises(UsageError, match=r"segment_length=6.*need 7"):
        make_model("horizon=3", "K_cpc=7", "segment_length=6")


@torch.no_grad()
def test_one_action_stays_available_when_the_head_denies_them_all(make_model):
    model = make_model()
    views, actions = steps_of(model, make_segments())
    model.availability_head.network[-1].bias.fill_(-1000)
    memory, _ = model.start(views.at(slice(1)), actions[:, :1])
    prediction = model.step(memory, views.at(1), actions[:, 1], generator())
    assert (prediction.avail_actions.sum(-1) == 1).all()


def test_bfloat16_agrees_with_float32(make_model):
    model, segments = make_model(), make_segments()
    exact = model.losses(segments, generator()).total
    with torch.autocast("cpu", torch.bfloat16):
        rough = model.losses(segments, generator()).total
    assert rough != exact
    assert_close(rough, exact, rtol=0.02, atol=0)


@pytest.mark.slow
def test_the_published_layouts_steps_compile_whole_and_to_the_same_results():
    model = build("world_model=token_transformer", "transformer_layers=2", *PAPERS_PARTS.split())
    segments = make_segments()
    views, actions = steps_of(model, segments)

    def results():
        loss = model.losses(segments, generator()).total
        found = [loss, *torch.autograd.grad(loss, model.transformer.positions)]
        with torch.no_grad():
            memory, _ = model.start(views.at(slice(0)), actions[:, :0])
            for t in range(T):
                found.append(model.step(memory, views.at(t), actions[:, t], generator()).latents)
        return found

    expected = results()
    # So that a break or a ninth graph raises.
    compile_each(model.perceiver, *model.transformer.blocks, backend="aot_eager", fullgraph=True)
    assert_close(results(), expected, atol=1e-4, rtol=1e-4)

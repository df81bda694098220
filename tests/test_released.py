"""What the first release stored, and what was written against it, still works."""

import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest
import torch
from support import make_training
from torch import nn

import mact
from mact.config import build_config
from mact.modules import world_models
from mact.modules.views import View
from mact.modules.world_models import tokenizer
from mact.modules.world_models.interface import Losses, Prediction, Segments, WorldModel

FIXTURES = Path(__file__).parent / "fixtures"
NAMES = """
cli.main components.action_selectors.REGISTRY components.entity_layout.EntityGroup
components.entity_layout.EntityLayout components.episode_buffer.EpisodeBatch
components.episode_buffer.ReplayBuffer components.epsilon_schedules.DecayThenFlatSchedule
components.standarize_stream.RunningMeanStd components.transforms.OneHot controllers.REGISTRY
controllers.unrolling.unroll envs.LAYOUTS envs.REGISTRY envs.entity_layout
envs.multiagentenv.MultiAgentEnv learners.REGISTRY modules.agents.REGISTRY
modules.agents.agent.Agent modules.critics.REGISTRY modules.mixers.REGISTRY
modules.mixers.qmix.QMixer modules.mixers.vdn.VDNMixer modules.world_models.REGISTRY
modules.world_models.cpc.ActionConditionedCPC modules.world_models.cpc.info_nce
modules.world_models.cpc.offset_weights modules.world_models.interface.Tokenizer
modules.world_models.interface.View modules.world_models.pieces.Pieces
modules.world_models.tokenizer.REGISTRY runners.REGISTRY utils.maths.masked_mean
utils.rl_utils.build_td_lambda_targets utils.settings.Settings
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_a_name_in_its_manual_still_imports(name):
    module, _, attribute = name.rpartition(".")
    assert hasattr(import_module(f"mact.{module}"), attribute)


@pytest.fixture(params=["format2_mact", "format2_marie", "format3_mact", "format3_mact_flat"])
def old_run(request, tmp_path):
    shutil.unpack_archive(FIXTURES / f"{request.param}.zip", tmp_path)
    (folder,) = tmp_path.rglob("sacred/*/*/1")
    return mact.load(folder)


def test_its_run_is_evaluated_played_and_imagined(old_run):
    assert 0 < old_run.evaluate(episodes=2)["ep_length_mean"] <= 10
    dream, team = old_run.imagined_env(), old_run.team()
    observations, infos = dream.reset()
    assert dream.step(team.act(observations, infos=infos))[1].keys() == {"agent_0", "agent_1"}


def test_its_run_goes_on_to_the_losses_that_it_would_have_had(old_run, tmp_path):
    """`went_on.json` is what the released code logged when it resumed the same run."""
    expected = json.loads(next(tmp_path.rglob("went_on.json")).read_text())
    metrics = old_run.resume(t_max=expected["t_max"]).metrics
    if abs(expected["last_points"]["imagined_return"][1]) < 1e-6:
        # Its advantages are then rounding errors, magnified, and differ between processors.
        del expected["last_points"]["pg_loss"]
    for name, point in expected["last_points"].items():
        assert [part[-1] for part in metrics[name]] == pytest.approx(point, abs=2e-3), name
    assert old_run.resume(t_max=expected["t_max"] + 20).config["env_args"].get("seed") is None


def evaluate_its_models(old_run, tmp_path, **changes):
    (models,) = tmp_path.rglob("models/*")
    same = old_run.config | {"checkpoint_path": str(models), "evaluate": True}
    same["local_results_path"] = str(tmp_path)
    (path := tmp_path / "same.yaml").write_text(json.dumps(same | changes))
    tested = mact.train(path, "gymma")
    assert tested.metrics["test_return_mean"].steps == [max(int(m.name) for m in models.iterdir())]
    return tested.config


def test_its_models_load_under_the_config_that_made_them(old_run, tmp_path):
    """With AC-CPC off, the same config now has shorter segments, and so fewer positions."""
    assert evaluate_its_models(old_run, tmp_path)["segment_length"] == 4


def test_its_models_keep_their_networks_under_todays_recipe(old_run, tmp_path):
    today = {"flat_width": 8, "relative_positions": True, "standardise_values": True}
    today |= {"message_rounds": 2, "skewed_moves": True}
    used = evaluate_its_models(old_run, tmp_path, **today)
    assert [used[key] for key in today] == [None, False, False, 1, False]


@pytest.mark.parametrize(
    ("algorithm", "version"), [("mappo_tuned", 2), ("mappo_tuned", 3), ("qmix", 3)]
)
def test_its_baselines_models_keep_their_networks(tmp_path, algorithm, version):
    brief = {"t_max": 1, "test_nepisode": 2, "batch_size_run": 2, "runner": "episode"}
    brief["local_results_path"] = str(tmp_path)
    mact.train(algorithm, "sc2sim", **brief, hidden_dim=64, use_rnn=True)
    (stamp,) = tmp_path.glob("models/*/*/checkpoint.json")
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"format": version}))
    models = str(stamp.parents[1])
    used = mact.train(algorithm, "sc2sim", **brief, checkpoint_path=models, evaluate=True).config
    assert (used["hidden_dim"], used["use_rnn"]) == (64, True)

    def overruled(*typed):
        notices = build_config(algorithm, "sc2sim", [f"checkpoint_path={models}", *typed]).notices
        return [notice for notice in notices if "ignored" in notice]

    assert overruled("hidden_dim=32", "use_rnn=True") == [
        "hidden_dim=32 is ignored: the saved models need 64."
    ]
    assert not overruled("hidden_dim='64'", "use_rnn='true'")
    assert len(overruled("hidden_dim=null", "use_rnn='no'")) == 2


class Standstill(WorldModel):
    """Expects nothing to change, and a reward that it learns."""

    context_steps, segment_length = 1, 5

    def __init__(self, tokenizer, args):
        super().__init__()
        self.tokenizer, self.reward = tokenizer, nn.Parameter(torch.zeros(()))

    def losses(self, segments: Segments, generator):
        assert View.along(self.tokenizer, segments).tokens.shape[:2] == (4, 6)
        loss = (self.reward - 7).square()
        return Losses(loss, {"standstill_loss": loss})

    def start(self, views, actions):
        assert views.obs.shape[1] == actions.shape[1] == 1
        return [], None

    def step(self, memory, view, actions, generator):
        memory.append(actions)
        everything = torch.ones(*actions.shape, self.tokenizer.pieces.layout.n_actions, dtype=bool)
        following = view.then(self.tokenizer, actions, view.tokens)
        return Prediction(
            following, everything, self.reward.expand(len(actions)), torch.ones(len(actions))
        )


def test_a_world_model_written_against_its_interface_trains(monkeypatch):
    monkeypatch.setitem(world_models.REGISTRY, "standstill", Standstill)
    training = make_training("world_model=standstill", "warmup_steps=0", "world_model_lr=1")
    training.iterate()
    training.test()
    assert training.logger.latest("standstill_loss") < 49
    assert training.logger.latest("imagined_return") > 0
    assert training.logger.latest("test_obs_error_1") > 0


def test_a_tokenizer_that_keeps_its_layout_trains(monkeypatch):
    class Keeping(tokenizer.VQTokenizer):
        def __init__(self, layout, args):
            super().__init__(layout, args)
            self.layout = layout

    monkeypatch.setitem(tokenizer.REGISTRY, "keeping", Keeping)
    training = make_training("tokenizer=keeping", "warmup_steps=0")
    training.iterate()
    assert training.logger.latest("token_loss") > 0

"""Training: what the program does when it is given no verb."""

from argparse import ArgumentParser

from ..api.training import start
from ..config import shipped_names
from ..config.layers import read_updates
from ..envs.absent import NO_ENV
from ..experiment.sacred_options import parse_sacred_arguments, sacred_help
from ..utils.errors import unknown_choice
from . import VERBS
from .process import CommandLine


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="mact",
        usage="mact --config=ALG --env-config=ENV [Sacred's options] [with KEY=VALUE ...]\n"
        f"       mact {{{','.join(VERBS)}}} ... (each takes --help)",
        description="Train a multi-agent learner. Example: "
        "mact --config=mact --env-config=sc2 with env_args.map_name=3m",
        allow_abbrev=False,
        add_help=False,
    )
    for flag, kind, name in (("--config", "algs", "ALG"), ("--env-config", "envs", "ENV")):
        choices = ", ".join(shipped_names(kind))
        needed = flag == "--config" or not any(word.startswith("data=") for word in argv)
        parser.add_argument(flag, metavar=name, required=needed, help=f"{choices}, or a YAML file")
    parser.set_defaults(env_config=NO_ENV)
    if {"-h", "--help", "help"} & set(argv):
        print(parser.format_help(), sacred_help(), sep="\n")
        return
    if argv and not any(word.startswith("-") for word in argv):
        raise unknown_choice("verb", argv[0], VERBS, "(to train, give --config and --env-config)")

    files, rest = parser.parse_known_args(argv)
    options = parse_sacred_arguments(rest)
    start(files.config, files.env_config, read_updates(options["UPDATE"]), options, CommandLine())

"""Training without the seconds that a network takes to compile, for tests whose subject is not the learner."""

from dataclasses import replace

from tabserve_training.learners import TRAINERS


def learn_only_linear(monkeypatch):
    for name, trainer in TRAINERS.items():
        is_linear = name == "linear"
        monkeypatch.setitem(TRAINERS, name, replace(trainer, is_wanted=lambda recipe, wanted=is_linear: wanted))

"""Training without the seconds that a network takes to compile, for tests whose subject is not the learner."""

from tabserve_training.fitting import fit
from tabserve_training.learners.base import LearnerSettings


def learn_only_linear(monkeypatch):
    monkeypatch.setattr(fit, "settings_of", lambda recipe: {"linear": LearnerSettings()})

"""Encoding, network and outputs as one function. Serving and evaluation both run this."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve.model.encoding import Encoder, Encoding
from tabserve.model.fields import Field, Floats, Record, Target
from tabserve.model.network import Architecture, Network, Tensors
from tabserve.model.outputs import (
    Choices,
    ClassOutput,
    Estimates,
    IntervalCalibration,
    ProbabilityCalibration,
    RegressionOutput,
)


class Pipeline(Record):
    """Everything fitted apart from the weights."""

    encoding: Encoding
    architecture: Architecture
    calibration: IntervalCalibration | ProbabilityCalibration


class Predictor:
    def __init__(self, inputs: Sequence[Field], target: Target, pipeline: Pipeline, tensors: Tensors) -> None:
        self._encoder = Encoder(inputs, pipeline.encoding)
        self._network = Network(pipeline.architecture, tensors)
        self._target_scale = pipeline.encoding.target
        self._output: RegressionOutput | ClassOutput
        if isinstance(pipeline.calibration, IntervalCalibration):
            self._output = RegressionOutput(target, self._target_scale, pipeline.calibration)
        else:
            self._output = ClassOutput(target, pipeline.calibration)

    def __call__(self, values: Floats) -> Estimates | Choices:
        return self._output(self._network(self._encoder.encode(values)))

    def uncalibrated(self, values: Floats) -> Floats:
        """What Keras and the scalers alone would answer: logits, or one column in the target's units."""
        raw = self._network(self._encoder.encode(values))
        return self._target_scale.invert(raw[:, :1]) if isinstance(self._output, RegressionOutput) else raw

"""The network's part of the report."""

from __future__ import annotations

from dataclasses import dataclass

from matplotlib.axes import Axes

from tabserve.common.arrays import Tensors
from tabserve.common.summary_table import SummaryTable
from tabserve.learners.network import Architecture
from tabserve_training.charts.canvas import GUIDE, Chart, drawing
from tabserve_training.learners.base import LearnerSummary, Trained
from tabserve_training.learners.network.trainer import History


@dataclass(frozen=True)
class NetworkSummary:
    architecture: Architecture
    tensors: Tensors
    history: History

    def __call__(self, validated: Trained) -> LearnerSummary:
        assert isinstance(validated.summarise, NetworkSummary)
        members = self.architecture.members
        networks = f"The mean of {members} networks" if members > 1 else "One network"
        if validated.summarise is self:
            about = "Validation rows were held out of the networks that they judge."
        else:
            about = "From a second network, fitted for calibration, that held out a fifth of the rows."
        curves = Chart("Learning curves", about, _learning_curves(validated.summarise.history))
        summary = f"{networks}, with {self.architecture.parameters:,} parameters in all."
        return LearnerSummary(summary, [self._layers()], [curves])

    def _layers(self) -> SummaryTable:
        depth = len(self.architecture.hidden)
        names = {f"dense{layer}": f"Hidden {layer + 1} (ReLU)" for layer in range(depth)}
        names |= {f"dense{depth}": "Output", "linear": "Linear path", "error": "Error path"}
        about = "Those of one network. A layer has a weight from each input to each unit, and a path has no biases."
        if slopes := self.tensors[f"dense{depth}.kernel"].shape[-1] - self.architecture.outputs:
            about += (
                " Monotone fields are not among the inputs. Each is cut into pieces that go straight to the score,"
                f" and {slopes:,} of the output's units set those pieces' slopes."
            )
        summary_table = SummaryTable("Layers", about, ["Layer", "Inputs", "Units", "Biases", "Parameters"])
        total = 0
        for key, name in names.items():
            kernel = self.tensors.get(f"{key}.kernel")
            if kernel is not None and (kernel.size or f"{key}.bias" in self.tensors):
                _, inputs, units = kernel.shape
                biases = units if f"{key}.bias" in self.tensors else 0
                parameters = inputs * units + biases
                summary_table.add(name, *(f"{count:,}" for count in (inputs, units, biases, parameters)))
                total += parameters
        summary_table.add("One network", "", "", "", f"{total:,}")
        if (members := self.architecture.members) > 1:
            summary_table.add(f"All {members}", "", "", "", f"{members * total:,}")
        return summary_table


@drawing
def _learning_curves(axes: Axes, history: History) -> None:
    axes.plot(history.epochs, history.train, label="train")
    axes.plot(history.epochs, history.validation, label="validation")
    axes.axvline(history.epochs[history.kept], label="weights kept", **GUIDE)
    if 0 < 20 * min(history.train) < max(history.train):
        axes.set_yscale("log")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.legend()

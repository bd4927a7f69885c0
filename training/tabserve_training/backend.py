"""Keras on TensorFlow. Every module takes them from here, so that they are set up before they load."""

import os
from typing import Any

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import tensorflow as tf
from keras import ops

__all__ = ["Tensor", "keras", "library_versions", "ops", "tf"]

Tensor = Any

tf.get_logger().setLevel("ERROR")  # it takes one trace for each stack of networks for a mistake


def library_versions() -> dict[str, str]:
    return {"keras": keras.__version__, "tensorflow": tf.__version__}

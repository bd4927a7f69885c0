"""Keras on TensorFlow. Every module takes them from here, so that they are set up before they load."""

import os
from contextlib import suppress
from typing import Any

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

import keras
import tensorflow as tf
from keras import ops

__all__ = ["Tensor", "keras", "on_cpu", "ops", "tf"]

Tensor = Any

# These networks are too small to gain from a GPU, and a seed would not repeat them on one.
with suppress(RuntimeError):  # too late in a program that has already used TensorFlow, so training also uses `on_cpu`
    tf.config.set_visible_devices([], "GPU")
keras.config.set_floatx("float32")  # whatever the user's keras.json says
keras.config.set_dtype_policy("float32")
tf.get_logger().setLevel("ERROR")  # it takes one trace for each stack of networks for a mistake


def on_cpu() -> Any:
    return tf.device("/CPU:0")

"""Fitting scalers and networks. Importing this package sets TensorFlow up, before anything else can load it."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# One thread an operation keeps results repeatable, and small matrices gain nothing from more. The cores are
# filled by training several stacks of networks side by side instead.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

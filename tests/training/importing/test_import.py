import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MinMaxScaler, Normalizer, PowerTransformer, RobustScaler, StandardScaler

import tabserve
from tabserve.learners.dense import ACTIVATIONS
from tabserve.store import bundle
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve_training.backend import keras
from tabserve_training.data.columns import load_table
from tabserve_training.importing.bundling import bundle_import
from tabserve_training.importing.conversion import Saved, convert
from tabserve_training.importing.network import CannotImport
from tabserve_training.spec.overrides import Overrides
from tests.helpers import serving, shared
from tests.manual import blocks, run_shown

layers = keras.layers
GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "income": GENERATOR.lognormal(10, 0.5, 120).round(),
        "Change": GENERATOR.normal(size=120),
        "member": GENERATOR.random(120) < 0.5,
        "region": GENERATOR.choice(["north_west", "south", "east"], 120),
        "cost": GENERATOR.lognormal(3, 1, 120),
        "late": GENERATOR.choice(["late", "paid"], 120),
        "band": GENERATOR.choice([2, 10, 30], 120),
    }
)
NUMBERS = ["income", "Change"]


def network(width, *stack):
    """With every weight away from its starting value."""
    model = keras.Sequential([keras.Input((width,)), *stack])
    generator = np.random.default_rng(1)
    for weight in model.weights:
        low = 0.5 if "variance" in weight.name else -0.8
        weight.assign(generator.uniform(low, 0.8, weight.shape))
    return model


@pytest.fixture
def bring(tmp_path):
    def bring(model, target, input_scaler=None, target_scaler=None, table=TABLE, file="m.keras", task=None, **saved):
        model.save(tmp_path / file)
        for name, scaler in (("input_scaler", input_scaler), ("target_scaler", target_scaler)):
            if scaler is not None:
                saved[name] = tmp_path / name
                joblib.dump(scaler, saved[name])
        table.to_csv(tmp_path / "table.csv", index=False)
        raw = load_table(Source.from_path(tmp_path / "table.csv"), ReadOptions())
        converted = convert(Saved(tmp_path / file, **saved), raw, Overrides(target, task))
        manifest, _ = bundle_import("m", converted, raw, tmp_path / file)
        files = bundle.pack(manifest, converted.tensors, report="")
        return tabserve.load("m", Store(tmp_path).add_version("m", files), models=tmp_path)

    return bring


@pytest.mark.parametrize(
    "make",
    [
        StandardScaler,
        lambda: MinMaxScaler((-1, 2), clip=True),
        lambda: RobustScaler(unit_variance=True),
        PowerTransformer,
    ],
)
def test_each_scaler_with_one_hot_inputs_in_the_order_that_it_remembers(bring, make):
    inputs = pd.get_dummies(TABLE[["region", "Change", "member", "income"]], drop_first=True).astype(float)
    x_scaler, y_scaler = make().fit(inputs[:100]), make().fit(TABLE[["cost"]].to_numpy())
    model = network(5, layers.Dense(4, "relu"), layers.Dense(1, "tanh"))
    theirs = y_scaler.inverse_transform(np.asarray(model(x_scaler.transform(inputs)))).ravel()
    ours = bring(model, "cost", x_scaler, y_scaler).predict(TABLE)
    assert ours["prediction"].to_numpy() == pytest.approx(theirs, rel=1e-4, abs=1e-3)
    assert TABLE["cost"].between(ours["lower"], ours["upper"]).mean() == pytest.approx(0.9, abs=0.02)


def every_layer():
    normalisation = layers.Normalization()
    normalisation.adapt(TABLE[NUMBERS].to_numpy())
    stack = [layers.Dense(6, use_bias=False), layers.BatchNormalization(), layers.PReLU(), layers.Dropout(0.5)]
    stack += [layers.Dense(6, layers.LeakyReLU(0.1)), layers.LayerNormalization(), layers.ELU(0.5)]
    stack += [layers.ReLU(1.0, 0.3), layers.Rescaling(2.0, 0.5), layers.GaussianNoise(1.0), layers.Softmax()]
    inputs = keras.Input((2,))
    return keras.Model(inputs, layers.Dense(1)(network(2, *stack)(normalisation(inputs))))


@pytest.mark.parametrize("file", ["m.keras", "m.h5"])
def test_every_layer_in_a_functional_model_of_either_format(bring, file):
    model = every_layer()
    theirs = np.asarray(model(TABLE[NUMBERS].to_numpy())).ravel()
    ours = bring(model, "cost", table=TABLE[[*NUMBERS, "cost"]], file=file)
    assert theirs.std() > 0.005
    assert ours.predict(TABLE)["prediction"].to_numpy() == pytest.approx(theirs, abs=1e-5)
    assert "not known to be held out" in ours.manifest.evaluation.headline


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_is_that_of_keras(name):
    x = np.linspace(-9, 9, 60).reshape(20, 3)
    theirs = keras.activations.get(name)(keras.ops.convert_to_tensor(x, "float32"))
    assert ACTIVATIONS[name](x) == pytest.approx(np.asarray(theirs), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("target", "units", "activation", "options", "last_class"),
    [
        ("late", 1, "sigmoid", {}, "paid"),
        ("late", 1, "sigmoid", {"classes": ["paid", "Late"]}, "late"),
        ("late", 1, None, {"task": "binary"}, "paid"),
        ("late", 2, "softmax", {}, "paid"),
        ("band", 3, "softmax", {}, "30"),
    ],
)
def test_a_classifier_keeps_its_own_probabilities(bring, target, units, activation, options, last_class):
    model = network(1, layers.Dense(4, "tanh"), layers.Dense(units, activation))
    theirs = model(TABLE[["Change"]].to_numpy())[:, -1]
    theirs = np.asarray(theirs if activation else keras.ops.sigmoid(theirs))
    ours = bring(model, target, inputs=["Change"], **options).predict(TABLE)
    assert ours[f"probability_{last_class}"].to_numpy() == pytest.approx(theirs, abs=1e-6)


def test_a_gap_is_refused_since_keras_has_no_answer_for_it(bring):
    table = TABLE.assign(Change=TABLE["Change"].mask(TABLE.index < 3))
    model = bring(network(1, layers.Dense(1)), "cost", table=table, inputs=["Change"])
    assert model.manifest.table.rows == 117
    with pytest.raises(tabserve.InvalidInput, match="required"):
        model.predict({})


def test_what_cannot_be_taken_is_named(bring, tmp_path):
    plain = network(2, layers.Dense(1))
    inputs = keras.Input((2,))
    swapped = StandardScaler().fit(TABLE[NUMBERS[::-1]].to_numpy())
    cases = {
        r"'twice' \(Lambda\)": (network(2, layers.Lambda(lambda x: 2 * x, name="twice"), layers.Dense(1)), {}),
        r"\(Add\)": (keras.Model(inputs, layers.Dense(1)(layers.Add()([inputs, inputs]))), {}),
        "activation 'hard_tanh'": (network(2, layers.Dense(1, "hard_tanh")), {}),
        "holds a Normalizer": (plain, {"input_scaler": Normalizer()}),
        "fitted to 1 columns": (plain, {"input_scaler": MinMaxScaler().fit([[0], [1]])}),
        "far from those of income": (plain, {"input_scaler": swapped}),
        "takes 2 inputs, not these 6": (plain, {"inputs": []}),
        "'region' holds other things": (plain, {"inputs": ["income", "region"]}),
        "'cost' is an input": (plain, {"inputs": ["income", "cost"]}),
        "'region_west' is no column": (plain, {"inputs": ["income", "region_west"]}),
    }
    for message, (model, options) in cases.items():
        with pytest.raises(CannotImport, match=message):
            bring(model, "cost", **{"inputs": NUMBERS} | options)
    with pytest.raises(CannotImport, match="--task binary"):
        bring(plain, "late", inputs=NUMBERS)
    assert not (tmp_path / "m").exists()


def test_a_network_that_is_no_plain_chain_fails_the_verification(bring):
    inputs, shared_layer = keras.Input((1,)), layers.Dense(1, bias_initializer="ones")
    with pytest.raises(CannotImport, match="differ from Keras"):
        bring(keras.Model(inputs, shared_layer(shared_layer(inputs))), "cost", inputs=["Change"])


@pytest.mark.slow
def test_the_insurance_tutorial_is_imported_and_served_with_the_same_answers(tmp_path):
    table = shared("auto-insurance.csv")
    claims, payments = np.hsplit(np.loadtxt(table, delimiter=","), 2)
    x_scaler, y_scaler = MinMaxScaler().fit(claims), MinMaxScaler().fit(payments)
    keras.utils.set_random_seed(0)
    hidden = [layers.Dense(units, "relu", kernel_initializer="he_normal") for units in (10, 8)]
    model = keras.Sequential([keras.Input((1,)), *hidden, layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.01), "mse")
    model.fit(x_scaler.transform(claims), y_scaler.transform(payments), epochs=20, batch_size=8, verbose=0)
    model.save(tmp_path / "model.keras")
    joblib.dump(x_scaler, tmp_path / "x.joblib")
    joblib.dump(y_scaler, tmp_path / "y.joblib")
    (tmp_path / "claims.csv").write_text("claims,payment\n" + table.read_text())

    said = run_shown(blocks("python.md", "Bring a network", "sh")[0], tmp_path)
    assert "not known to be held out" in said
    with serving("--models", tmp_path / "models") as server:
        answers = server.predict("claims", [{"claims": count} for count in claims.ravel()], explain=True)
        assert "not known to be held out" in server.get("/models/claims/report").text
    theirs = y_scaler.inverse_transform(np.asarray(model(x_scaler.transform(claims)))).ravel()
    assert [answer["prediction"] for answer in answers["predictions"]] == pytest.approx(theirs, abs=1e-3)

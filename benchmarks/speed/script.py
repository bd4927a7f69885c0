"""What an analyst would write: Polars and default CatBoost, with no folds, checks, intervals or warnings.

It is given the columns that our model takes, and the loss of our model's family.
"""

import json
import sys

import catboost
import polars as pl

_LOSSES = {"binary": "Logloss", "gaussian": "RMSE", "poisson": "Poisson", "tweedie": "Tweedie:variance_power=1.5"}


def main(job: str, trees: str, path: str, about: str, schema: str = "", out: str = "") -> None:
    columns, target, family = json.loads(about)
    if schema:  # known from training, and guessing it again would take up to half of the time
        table = pl.read_csv(path, schema=pl.read_ipc_schema(schema))
    else:
        table = pl.read_csv(path, try_parse_dates=True, infer_schema_length=10_000)
    inputs = table.select(columns).with_columns(pl.col(pl.Date).cast(pl.Int32), pl.col(pl.String).fill_null(""))
    categories = [name for name, kind in inputs.schema.items() if kind == pl.String]
    if job == "score":
        scores = catboost.CatBoost().load_model(trees).predict(catboost.Pool(inputs, cat_features=categories))
        table.with_columns(prediction=scores).write_csv(out)
        return
    y = table[target].to_numpy()
    if family in ("poisson", "tweedie"):
        y = y.clip(0) / y.mean()  # under a log link boosting starts from a rate of 1
    model = catboost.CatBoost({"loss_function": _LOSSES[family], "verbose": False, "allow_writing_files": False})
    model.fit(inputs, y, categories).save_model(trees)


if __name__ == "__main__":
    main(*sys.argv[1:])

import asyncio
import gzip
import json

import kserve
import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.helpers import APPLICANT


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def tensors(columns, binary=True):
    return [
        triton.InferInput(name, cells.shape, np_to_triton_dtype(cells.dtype)).set_data_from_numpy(cells, binary)
        for name, cells in columns.items()
    ]


def cars(server):
    example = server.get("/models/auto-mpg").json()["example"]
    rows = [example, example | {"origin": "USA", "weight": 6000}]
    columns = {name: np.array([row[name] for row in rows]) for name in reversed(example)}
    return columns | {"origin": columns["origin"].astype(object)}, server.predict("auto-mpg", rows)["predictions"]


def test_metadata_and_readiness(server, client):
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("auto-mpg", "1")
    assert not client.is_model_ready("auto-mpg", "2") and not client.is_model_ready("other")
    assert client.get_server_metadata() == server.get("/v2/").json()
    metadata = client.get_model_metadata("auto-mpg")
    assert (metadata["versions"], metadata["outputs"][0]["name"]) == (["1"], "prediction")
    assert metadata["inputs"][-1] == {"name": "origin", "datatype": "BYTES", "shape": [-1]}


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_tritonclient_gets_the_answers_of_predict(server, client, binary, compression):
    columns, expected = cars(server)
    outputs = (
        None if binary else [triton.InferRequestedOutput(name, False) for name in ("prediction", "upper", "warnings")]
    )
    result = client.infer(
        "auto-mpg", tensors(columns, binary), "1", outputs, "id-7", request_compression_algorithm=compression
    )
    assert result.as_numpy("prediction").tolist() == [answer["prediction"] for answer in expected]
    assert result.as_numpy("upper").tolist() == [answer["interval"]["upper"] for answer in expected]
    assert [json.loads(text) for text in result.as_numpy("warnings")] == [answer["warnings"] for answer in expected]
    assert result.get_response()["id"] == "id-7"


@pytest.mark.parametrize("binary", [True, False])
def test_one_matrix_in_the_order_of_the_metadata(server, client, binary):
    order = [tensor["name"] for tensor in client.get_model_metadata("loan-approval")["inputs"]]
    rows = [APPLICANT, APPLICANT | {"credit_score": 0}]
    matrix = np.array([[row[name] for name in order] for row in rows], dtype=np.float32)
    result = client.infer("loan-approval", tensors({"input": matrix}, binary))
    expected = server.predict("loan-approval", rows)["predictions"]
    assert result.as_numpy("prediction").tolist() == [b"approved", b"denied"]
    assert result.as_numpy("probability_denied").tolist() == [answer["probabilities"]["denied"] for answer in expected]


@pytest.mark.parametrize("binary", [True, False])
def test_the_kserve_client_gets_the_answers_of_predict(server, binary):
    columns, expected = cars(server)
    inputs = [kserve.InferInput(name, [2], np_to_triton_dtype(cells.dtype)) for name, cells in columns.items()]
    for tensor, cells in zip(inputs, columns.values(), strict=True):
        tensor.set_data_from_numpy(cells, binary_data=binary)

    async def call():
        client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
        assert await client.is_server_live(server.url) and await client.is_server_ready(server.url)
        assert await client.is_model_ready(server.url, "auto-mpg")
        response = await client.infer(server.url, kserve.InferRequest("auto-mpg", inputs, "id-8"), "auto-mpg")
        await client.close()
        return response

    response = asyncio.run(call())
    assert response.id == "id-8"
    assert response.outputs[0].as_numpy().tolist() == [answer["prediction"] for answer in expected]


@pytest.mark.parametrize("cells", [[np.nan], [True], [-1], [1.5], [1000]])
def test_tensors_are_validated_like_json(client, cells):
    with pytest.raises(InferenceServerException, match="row 0: 'claims' must be a whole number from 0 to 248"):
        client.infer("auto-insurance", tensors({"claims": np.array(cells)}))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "clams"}, "Did you mean 'claims'"),
        ({"shape": [3]}, "has 2 elements"),
        ({"shape": [1, 2]}, "must have the shape"),
        ({"name": "x", "shape": [1, 2]}, "[rows, 1]"),
        ({"shape": [2, 1], "data": [[1, 2], []]}, "not all lists of 1"),
        ({"shape": [10**12]}, "at most"),
        ({"datatype": "FP8"}, "datatype"),
        ({"data": "12"}, "needs 'data'"),
        ({"parameters": {"binary_data_size": 16}}, "16 binary bytes"),
    ],
)
def test_a_malformed_tensor_gets_an_error_string(server, changes, cause):
    tensor = {"name": "claims", "datatype": "FP64", "shape": [2], "data": [1, 2]} | changes
    response = server.post("/v2/models/auto-insurance/infer", json={"inputs": [tensor]})
    assert response.status_code in (400, 413)
    assert cause in response.json()["error"]


def test_the_size_limit_applies_after_decompression(server):
    bomb, headers = gzip.compress(b" " * 40_000_000, 1), {"Content-Encoding": "gzip"}
    response = server.post("/v2/models/auto-insurance/infer", content=bomb, headers=headers)
    assert (response.status_code, list(response.json())) == (413, ["error"])


def raw_request(server, model, body):
    return server.post(f"/v2/models/{model}/infer", content=body, headers={"Inference-Header-Content-Length": "0"})


def test_a_raw_binary_request_is_the_only_input_and_gets_binary_outputs(server, client):
    response = raw_request(server, "auto-insurance", np.array([13, 40], "<i8").tobytes())
    length = int(response.headers["Inference-Header-Content-Length"])
    result = client.parse_response_body(response.content, header_length=length)
    expected = server.predict("auto-insurance", [{"claims": 13}, {"claims": 40}])["predictions"]
    assert result.as_numpy("prediction").tolist() == [answer["prediction"] for answer in expected]
    assert all("data" not in output for output in result.get_response()["outputs"])
    assert "has 9 bytes" in raw_request(server, "auto-insurance", bytes(9)).json()["error"]
    assert "one input" in raw_request(server, "auto-mpg", bytes(8)).json()["error"]


def test_an_output_parameter_is_honoured_or_refused(server, client):
    claims = tensors({"claims": np.array([13])})
    with pytest.raises(InferenceServerException, match="does not support: classification"):
        client.infer("auto-insurance", claims, outputs=[triton.InferRequestedOutput("prediction", class_count=2)])
    request = {
        "inputs": [{"name": "claims", "datatype": "INT64", "shape": [1], "data": [13]}],
        "outputs": [{"name": "lower", "parameters": {"binary_data": False}}, {"name": "upper"}],
        "parameters": {"binary_data_output": True},
    }
    response = server.post("/v2/models/auto-insurance/infer", json=request)
    lower, upper = json.loads(response.content[:-8])["outputs"]
    assert (len(lower["data"]), upper["parameters"]) == (1, {"binary_data_size": 8})


@pytest.mark.parametrize("rows", [0, 30_000])
def test_any_number_of_rows_keeps_each_warning_with_its_row(client, rows):
    claims = np.arange(rows) % 130
    result = client.infer("auto-insurance", tensors({"claims": claims}))
    assert [text != b"[]" for text in result.as_numpy("warnings")] == (claims > 124).tolist()

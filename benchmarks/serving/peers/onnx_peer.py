"""FastAPI with ONNX Runtime; the scalers are part of the graph."""

import onnxruntime
from fastapi_app import create_app
from network import WEIGHTS
from onnx import numpy_helper, parser

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
network (float[N, 8] x) => (float[N, 1] y) {
    centred = Sub(x, center)
    scaled = Div(centred, scale)
    sum0 = Gemm(scaled, kernel0, bias0)
    hidden0 = Relu(sum0)
    sum1 = Gemm(hidden0, kernel1, bias1)
    hidden1 = Relu(sum1)
    output = Gemm(hidden1, kernel2, bias2)
    stretched = Mul(output, target_scale)
    y = Add(stretched, target_center)
}
"""

model = parser.parse_model(GRAPH)
model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in WEIGHTS.items())
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession(model.SerializeToString(), options)
app = create_app(lambda rows: session.run(None, {"x": rows})[0][:, 0])

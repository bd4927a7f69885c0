"""An MLServer runtime on one flat tensor, without codecs."""

import numpy as np
from mlserver import MLModel
from mlserver.types import InferenceRequest, InferenceResponse, ResponseOutput
from network import predict


class Runtime(MLModel):
    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        tensor = payload.inputs[0]
        answers = predict(np.array(tensor.data.root, dtype=np.float32).reshape(tensor.shape))
        output = ResponseOutput(name="prediction", shape=[len(answers)], datatype="FP32", data=answers.tolist())
        return InferenceResponse(model_name=self.name, outputs=[output])

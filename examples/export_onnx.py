"""Makes a folder for `OnnxEmbedder` from a model that has no ONNX files, quantised to eight bits.

It needs `torch`, `transformers`, `onnx` and `onnxruntime`, in an environment of its own. For a
cross-encoder, use `AutoModelForSequenceClassification` in place of `AutoModel`.
"""

from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModel, AutoTokenizer

name, folder = "intfloat/e5-small-v2", Path("e5-small-v2")
inputs = ["input_ids", "attention_mask", "token_type_ids"]


class Plain(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = AutoModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, *given):
        return self.model(**dict(zip(inputs, given, strict=True)))[0]


AutoTokenizer.from_pretrained(name).save_pretrained(folder)
ones, full = torch.ones((1, 8), dtype=torch.long), folder / "full.onnx"
sample, axes = (ones, ones.clone(), ones * 0), {each: [0, 1] for each in inputs}
torch.onnx.export(Plain().eval(), sample, full, input_names=inputs, dynamic_axes=axes, dynamo=False)
quantize_dynamic(full, folder / "model.onnx", per_channel=True, reduce_range=True)
full.unlink()

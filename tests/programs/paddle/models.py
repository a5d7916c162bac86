"""Trains two of Paddle's own models for three steps, and prints each loss in full.

Arguments: `resnet` or `transformer`, then `static` or `replayed` for to_static from the source or from the
bytecode, and `faulty` for a fault in step 2.
"""

import sys

import paddle
import paddle.nn.functional as F
from paddle import nn


class Translator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10, 16)
        # A graph's threads draw their random numbers in no fixed order.
        dropout = 0 if "static" in sys.argv else 0.1
        self.transformer = nn.Transformer(16, 2, 2, 2, 32, dropout, activation="gelu")
        self.head = nn.Linear(16, 10)

    def forward(self, tokens):
        embedded = self.embedding(tokens)
        mask = self.transformer.generate_square_subsequent_mask(tokens.shape[1])
        return self.head(self.transformer(embedded, embedded, tgt_mask=mask)).mean(1)


class Tempered(nn.Layer):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, batch, temperature):
        logits = self.model(batch)
        return logits * paddle.rsqrt(temperature)  # @planted


def make(name):
    if name == "resnet":
        model = paddle.vision.models.resnet18(num_classes=10)
        return model, paddle.randn([2, 3, 33, 33]), paddle.optimizer.Momentum
    return Translator(), paddle.randint(0, 10, [2, 5]), paddle.optimizer.AdamW


if __name__ == "__main__":
    paddle.seed(0)
    model, batch, optimizer_class = make(sys.argv[1])
    model = Tempered(model)
    if {"static", "replayed"} & set(sys.argv):
        model = paddle.jit.to_static(model, full_graph="static" in sys.argv)
    optimizer = optimizer_class(1e-3, parameters=model.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1))
    for step in range(3):
        temperature = paddle.full([1], 1.5 - step if "faulty" in sys.argv else 1.0)
        loss = F.cross_entropy(model(batch, temperature), paddle.to_tensor([1, 7]))
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        print("loss", loss.place, loss.item().hex())

"""PyTorch programs that a stop must cost nothing. They run in a folder of their own."""

import multiprocessing
import sys
from pathlib import Path

import torch
from scenario import gpu, main


def train(save):
    """The weight turns NaN in the third epoch."""
    weight = torch.nn.Parameter(gpu([1.0, 1.0]))
    optimizer = torch.optim.SGD([weight], 0.1)
    with open("log", "w") as log:
        for epoch in range(4):
            before = weight.detach().clone()
            target = before if epoch == 2 else torch.zeros_like(before)
            optimizer.zero_grad()
            (weight - target).square().sum().sqrt().backward()  # @train
            optimizer.step()
            log.write(f"{epoch}\n")
            save(epoch, before, weight)


def saves_the_epoch_before():
    train(lambda epoch, before, _: torch.save({"epoch": epoch, "weight": before}, "checkpoint"))


def saves_its_weights():
    train(lambda epoch, _, weight: torch.save({"epoch": epoch, "weight": weight}, "checkpoint"))


class Metric:
    """Reads its value back from the GPU as it is pickled, when torch.save has already opened the file."""

    def __init__(self, value):
        self.value = value

    def __reduce__(self):
        return float, (self.value.item(),)


def saves_a_metric():
    torch.save([gpu([1.0]), Metric(gpu([-1.0]).sqrt()), gpu([3.0])], "checkpoint")
    print(gpu([4.0]).sqrt().item())


def shows_the_checkpoint():
    print(torch.load("checkpoint", map_location="cpu", weights_only=False))


def spoil_a_weight():
    weight = torch.nn.Parameter(gpu([0.0, 0.0]))
    weight.sqrt().sum().backward()  # @spoil
    torch.optim.SGD([weight], 0.1).step()


def divide_unchecked():
    scattered = torch.zeros([3] * 9).cuda()[(slice(None, None, 2),) * 9]
    scattered.div_(scattered)
    torch.cuda.synchronize()


def forks_workers():
    for work in (spoil_a_weight, divide_unchecked):
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
        print(work.__name__, worker.exitcode, flush=True)


def trains_a_language_model():
    """With `faulty`, the fifth step has a fault. It resumes from the last checkpoint if there is one."""
    import transformers

    class Model(transformers.GPT2LMHeadModel):
        def forward(self, input_ids, labels):
            output = super().forward(input_ids, labels=labels)
            if sys.argv[2] == "faulty" and trainer.state.global_step == 4:
                distance = (output.logits - output.logits.detach()).square().sum().sqrt()  # @model
                output.loss = output.loss + distance
            return output

    sizes = {"vocab_size": 32, "n_positions": 8, "n_embd": 8, "n_layer": 1, "n_head": 2}
    model = Model(transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(32, (16, 8))]
    options = transformers.TrainingArguments(
        "run", max_steps=6, per_device_train_batch_size=2, save_steps=1, save_total_limit=1, report_to=[]
    )
    trainer = transformers.Trainer(model, options, train_dataset=rows)
    trainer.train(resume_from_checkpoint=any(Path("run").glob("checkpoint-*")))
    print("finite" if all(weight.isfinite().all() for weight in model.parameters()) else "spoilt")


if __name__ == "__main__":
    main(globals())

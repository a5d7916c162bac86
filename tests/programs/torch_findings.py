"""A program that lives with its findings: it asks for them, and skips the batches that --raise warns of."""

import json
import sys
import threading

import nanwatch
import torch
from scenario import gpu, main


def backward_through_a_root(weight, is_bad, scaler=None):
    loss = (weight * gpu([1.0, float(not is_bad)])).square().sqrt().sum()  # @root
    (scaler.scale(loss) if scaler else loss).backward()
    return loss


def count_skipped(take_step, optimizer):
    """Of four batches the second is bad. It must change neither the weights nor the optimizer's state."""
    (weight,) = optimizer.param_groups[0]["params"]
    skipped = []
    for step in range(4):
        before = repr((weight.tolist(), optimizer.state_dict()))
        optimizer.zero_grad()
        try:
            take_step(weight, step == 1)
        except FloatingPointError as error:
            skipped.append(error.finding)
            assert repr((weight.tolist(), optimizer.state_dict())) == before
    assert weight.isfinite().all()
    print(json.dumps(skipped))


def new_weight():
    return [torch.nn.Parameter(gpu([1.0, 2.0]))]


def plain_step(optimizer):
    count_skipped(lambda *batch: (backward_through_a_root(*batch), optimizer.step()), optimizer)


def sgd():
    plain_step(torch.optim.SGD(new_weight(), lr=0.1))


def fused_adam():
    plain_step(torch.optim.Adam(new_weight(), fused=True))


def on_another_thread():
    worker = threading.Thread(target=sgd)
    worker.start()
    worker.join()


def with_a_closure():
    optimizer = torch.optim.Adam(new_weight())
    count_skipped(lambda *batch: optimizer.step(lambda: backward_through_a_root(*batch)), optimizer)


def mended_by_a_hook():
    (weight,) = new_weight()
    optimizer = torch.optim.SGD([weight], lr=0.1)
    optimizer.register_step_pre_hook(lambda *_: (weight.grad.nan_to_num_(), None)[1])
    plain_step(optimizer)


def skipped_by_a_scaler():
    optimizer, scaler = torch.optim.Adam(new_weight(), fused=True), torch.amp.GradScaler()

    def take_step(weight, is_bad):
        backward_through_a_root(weight, is_bad, scaler)
        scaler.step(optimizer)
        scaler.update()

    count_skipped(take_step, optimizer)


def error_in_a_scaled_step(is_after_unscaling):
    """The steps after it must be of the right size."""
    (weight,) = new_weight()
    optimizer, scaler = torch.optim.SGD([weight], lr=0.25), torch.amp.GradScaler()
    for sign in (1.0, -1.0, 1.0, 1.0):
        optimizer.zero_grad()
        try:
            extra = gpu(sign).log()
            scaler.scale(weight.sum() + (0 if is_after_unscaling else extra)).backward()
            if is_after_unscaling:
                scaler.unscale_(optimizer)
                extra.argmax()
            scaler.step(optimizer)
            scaler.update()
        except FloatingPointError:
            print("skipped")
    print(weight.tolist())


def bad_loss_under_a_scaler():
    error_in_a_scaled_step(False)


def bad_value_after_unscaling():
    error_in_a_scaled_step(True)


def buffer_spoilt_with_the_loss():
    model = torch.nn.Linear(1, 1)
    model.register_buffer("seen", torch.zeros(1))
    model.cuda()
    batch = gpu([-1.0]).log()
    model.seen = batch * 0.1
    try:
        model(batch).sum().backward()
        torch.cuda.synchronize()
    except FloatingPointError as error:
        print(error.finding["escape"]["rule"])


def asked_and_called_back():
    calls = []
    assert nanwatch.findings() == []
    with nanwatch.on_finding(lambda record: 1 / 0), nanwatch.on_finding(calls.append) as subscription:
        for step in range(5):
            gpu([1.0 - 2 * (step % 2)]).log().argmax()  # @log
            nanwatch.step()
            if step == 1:
                nanwatch.findings()
                subscription.deliver()
    json.dump({"calls": calls, "findings": nanwatch.findings()}, sys.stdout)
    print()


main(globals())

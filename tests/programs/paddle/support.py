from unittest import mock

import paddle
from paddle.amp.auto_cast import amp_global_state


def scaler_on_the_cpu(**options):
    """GradScaler turns itself off without a GPU, though its kernels run on the CPU too."""
    with (
        mock.patch.object(paddle.CPUPlace, "is_gpu_place", lambda _: True, create=True),
        mock.patch.object(paddle.base.core.Place, "is_gpu_place", lambda _: True),
    ):
        scaler = paddle.amp.GradScaler(**options)
    amp_global_state().amp_dtype = "float16"
    assert scaler.is_enable()
    return scaler

"""Healthy sampling and training with the schedulers of diffusers."""

from support import assert_trained, main, show, weights

# isort: split
import diffusers
import torch
import torch.nn.functional as F
from diffusers.training_utils import EMAModel, compute_snr
from torch import nn

SHAPE = (2, 1, 4, 4)
ZERO_SNR = {"rescale_betas_zero_snr": True, "prediction_type": "v_prediction", "timestep_spacing": "trailing"}


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.time = diffusers.models.embeddings.Timesteps(8, flip_sin_to_cos=True, downscale_freq_shift=0)
        self.down = nn.Conv2d(1, 8, 3, padding=1)
        self.norm = nn.GroupNorm(2, 8)
        self.up = nn.Conv2d(8, 1, 3, padding=1)

    def forward(self, images, timesteps):
        hidden = self.down(images) + self.time(timesteps.expand(len(images)))[..., None, None]
        return self.up(F.silu(self.norm(hidden)))


@torch.no_grad()
def sample(scheduler, **options):
    model = Denoiser().cuda().eval()
    scheduler.set_timesteps(4, device="cuda")
    # Flow matching scales neither the noise nor the model's input.
    scales = hasattr(scheduler, "scale_model_input")
    images = torch.randn(SHAPE, device="cuda") * (scheduler.init_noise_sigma if scales else 1)
    for timestep in scheduler.timesteps:
        inputs = scheduler.scale_model_input(images, timestep) if scales else images
        images = scheduler.step(model(inputs, timestep), timestep, images, **options).prev_sample
    show("pixels", images[0, 0, 0])
    show("spread", images.std())


def ddpm_and_ddim():
    sample(diffusers.DDPMScheduler(beta_schedule="squaredcos_cap_v2"))
    sample(diffusers.DDIMScheduler(thresholding=True), eta=0.5)


def euler():
    sample(diffusers.EulerDiscreteScheduler(use_karras_sigmas=True))
    sample(diffusers.EulerAncestralDiscreteScheduler())


def dpm_solver():
    sample(diffusers.DPMSolverMultistepScheduler(final_sigmas_type="sigma_min"))
    sample(diffusers.DPMSolverMultistepScheduler(final_sigmas_type="zero"))
    sample(diffusers.DPMSolverMultistepScheduler(algorithm_type="sde-dpmsolver++", use_karras_sigmas=True))


def unipc():
    # The second-order corrector calls cuSOLVER, which the simulated GPU lacks.
    sample(diffusers.UniPCMultistepScheduler(disable_corrector=[1, 2]))
    sample(diffusers.UniPCMultistepScheduler(solver_order=1))


def zero_terminal_snr():
    sample(diffusers.DDIMScheduler(**ZERO_SNR))
    sample(diffusers.EulerDiscreteScheduler(**ZERO_SNR))
    sample(diffusers.DPMSolverMultistepScheduler(**ZERO_SNR))


def flow_matching():
    sample(diffusers.FlowMatchEulerDiscreteScheduler(shift=3.0))
    sample(
        diffusers.DPMSolverMultistepScheduler(
            use_flow_sigmas=True, prediction_type="flow_prediction", flow_shift=3.0
        )
    )


def training_with_snr_weights_and_ema():
    model = Denoiser().cuda()
    before = weights(model)
    scheduler = diffusers.DDPMScheduler(**ZERO_SNR)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
    average = EMAModel(model.parameters(), use_ema_warmup=True)
    # Both ends of the schedule are here: at the last step the signal-to-noise ratio is zero.
    for timesteps in torch.tensor([[0, 500], [999, 20], [250, 750]], device="cuda"):
        images, noise = torch.rand(SHAPE, device="cuda") * 2 - 1, torch.randn(SHAPE, device="cuda")
        prediction = model(scheduler.add_noise(images, noise, timesteps), timesteps)
        errors = F.mse_loss(prediction, scheduler.get_velocity(images, noise, timesteps), reduction="none")
        snr = compute_snr(scheduler, timesteps)
        loss = (errors.mean((1, 2, 3)) * snr.clamp(max=5) / (snr + 1)).mean()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        average.step(model.parameters())
        show("loss", loss)
    assert_trained(model, before)
    latest = weights(model)
    average.copy_to(model.parameters())
    assert_trained(model, latest)


main(globals())

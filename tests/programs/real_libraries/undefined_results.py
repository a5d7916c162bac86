"""A call for each of the suppressions that nanwatch ships. With the argument `loss`, one is trained on."""

import math
import sys

import torch
import torchmetrics
from torchmetrics.functional import classification, image, regression, segmentation

torch.manual_seed(0)
scores, labels = torch.randn(6, 3).softmax(-1).cuda(), torch.tensor([0, 0, 1, 1, 0, 1]).cuda()
regions = torch.nn.functional.one_hot(labels.view(1, 2, 3), 3).permute(0, 3, 1, 2)
picture, values, constant = torch.rand(1, 3, 4, 4).cuda(), torch.rand(6).cuda(), torch.ones(6).cuda()

if sys.argv[1:] == ["loss"]:
    image.peak_signal_noise_ratio(picture.requires_grad_(), picture.detach(), 1.0).backward()

results = [
    classification.multiclass_average_precision(scores, labels, 3, average=None),
    segmentation.dice_score(regions, regions, 3, average=None),
    classification.binary_cohen_kappa(labels * 0, labels * 0),
    image.peak_signal_noise_ratio(picture, picture, 1.0),
    regression.pearson_corrcoef(values, constant),
    regression.kendall_rank_corrcoef(values, constant),
    torchmetrics.MeanMetric().cuda().compute(),
    torch.distributions.Normal(0 * constant[0], constant[0]).icdf(torch.linspace(0, 1, 3).cuda()),
]
for result in results:
    assert not math.isfinite(sum(result.flatten().tolist()))
print("ok")

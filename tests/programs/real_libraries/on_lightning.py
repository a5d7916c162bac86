"""Healthy training with Lightning, and metrics from torchmetrics."""

import tempfile

import lightning
import torch
import torch.nn.functional as F
import torchmetrics
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from support import assert_trained, main, perceptron, points, say, show, weights
from torch.utils.data import DataLoader
from torchmetrics import classification, image, regression

# The data has three classes, so the last is absent.
CLASSES = 4


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = perceptron(CLASSES)
        self.accuracy = classification.MulticlassAccuracy(CLASSES)
        self.best_accuracy = torchmetrics.MaxMetric()

    def on_train_start(self):
        self.best_accuracy.reset()  # forgets the sanity check

    def training_step(self, batch):
        inputs, labels = batch
        loss = F.cross_entropy(self.network(inputs), labels)
        self.log("train_loss", loss, on_epoch=True)
        return loss

    def validation_step(self, batch):
        inputs, labels = batch
        logits = self.network(inputs)
        self.accuracy(logits, labels)
        self.log_dict({"val_loss": F.cross_entropy(logits, labels), "val_accuracy": self.accuracy})

    def on_validation_epoch_end(self):
        self.best_accuracy(self.accuracy.compute())
        self.log("best_accuracy", self.best_accuracy.compute())

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=1e-2)
        scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "monitor": "val_loss"}}


def fit(folder, checkpoint=None, **options):
    model = Classifier()
    before = weights(model)
    trainer = lightning.Trainer(
        accelerator="cuda",
        devices=1,
        default_root_dir=folder,
        log_every_n_steps=1,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )
    loader = DataLoader(points(12), batch_size=6)
    trainer.fit(model, loader, loader, ckpt_path=checkpoint)
    for name, value in sorted(trainer.callback_metrics.items()):
        show(name, value)
    assert_trained(model, before)
    return trainer


def fit_with_checkpoints():
    with tempfile.TemporaryDirectory() as folder:
        best = ModelCheckpoint(monitor="val_loss", save_top_k=2, save_last=True)
        fit(folder, max_epochs=2, callbacks=[best])
        show("best", best.best_model_score)
        show("loaded", weights(Classifier.load_from_checkpoint(best.best_model_path)).norm())
        again = ModelCheckpoint(best.dirpath, monitor="val_loss", save_top_k=2, save_last=True)
        assert fit(folder, best.last_model_path, max_epochs=3, callbacks=[again]).global_step == 6


def early_stopping():
    stopping = EarlyStopping("val_loss", min_delta=1.0, patience=1)
    with tempfile.TemporaryDirectory() as folder:
        fit(folder, max_epochs=5, callbacks=[stopping, EarlyStopping("val_accuracy", mode="max")])
    show("best", stopping.best_score)
    assert stopping.stopped_epoch == 1


def mixed_precision():
    with tempfile.TemporaryDirectory() as folder:
        trainer = fit(folder, max_epochs=2, precision="16-mixed", gradient_clip_val=1.0)
    show("scale", trainer.precision_plugin.scaler.get_scale())


def metrics_with_an_absent_class():
    metrics = torchmetrics.MetricCollection(
        {
            "precision": classification.MulticlassAveragePrecision(CLASSES),
            "binned_precision": classification.MulticlassAveragePrecision(CLASSES, thresholds=5),
            "auroc": classification.MulticlassAUROC(CLASSES),
            "jaccard": classification.MulticlassJaccardIndex(CLASSES, average=None),
            "f1": classification.MulticlassF1Score(CLASSES, average=None),
            "confusion": classification.MulticlassConfusionMatrix(CLASSES, normalize="true"),
            "calibration": classification.MulticlassCalibrationError(CLASSES),
        }
    ).cuda()
    per_class = classification.MulticlassAveragePrecision(CLASSES, average=None).cuda()
    labels = torch.arange(6, device="cuda") % 3
    for _ in range(2):
        chances = (torch.randn(6, CLASSES).cuda() + 2 * F.one_hot(labels, CLASSES)).softmax(-1)
        metrics.update(chances, labels)
        per_class.update(chances, labels)
    for name, value in metrics.compute().items():
        show(name, value)
        assert ((value >= 0) & (value <= 1)).all()
    # A class without examples has no precision, and torchmetrics says so with a NaN.
    precisions = per_class.compute()
    say("undefined", precisions.isnan().tolist())
    torch.testing.assert_close(precisions.nanmean(), metrics["precision"].compute())


def running_aggregates():
    metrics = {
        torch.min: torchmetrics.MinMetric().cuda(),
        torch.max: torchmetrics.MaxMetric().cuda(),
        torch.mean: torchmetrics.MeanMetric().cuda(),
    }
    for _ in range(2):
        losses = torch.rand(3).cuda()
        for reduce, metric in metrics.items():
            for loss in losses:
                metric(loss)
            show(reduce.__name__, metric.compute())
            torch.testing.assert_close(metric.compute(), reduce(losses))
            metric.reset()


def regression_and_image_metrics():
    of_numbers = [
        regression.MeanSquaredError(squared=False),
        regression.MeanAbsolutePercentageError(),
        regression.R2Score(),
        regression.ExplainedVariance(),
        regression.PearsonCorrCoef(),
        regression.SpearmanCorrCoef(),
    ]
    of_images = [
        image.PeakSignalNoiseRatio(data_range=1.0),
        image.StructuralSimilarityIndexMeasure(data_range=1.0),
    ]
    for group, shape in ((of_numbers, (8,)), (of_images, (1, 1, 16, 16))):
        metrics = torchmetrics.MetricCollection(group).cuda()
        for _ in range(2):
            target = torch.rand(shape).cuda()
            metrics((target + 0.05 * torch.randn(shape).cuda()).clamp(0, 1), target)
        for name, value in metrics.compute().items():
            show(name, value)
            assert value > 0


main(globals())

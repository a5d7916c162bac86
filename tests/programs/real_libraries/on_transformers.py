"""Healthy training and generation with transformers."""

import tempfile

import torch
from support import (
    EOS,
    PAD,
    SIZES,
    TOKENS,
    assert_trained,
    causal_model,
    fit,
    labelled_text,
    main,
    on_gpu,
    padded_text,
    show,
    weights,
)
from transformers import (
    BertConfig,
    BertForMaskedLM,
    BertForSequenceClassification,
    EarlyStoppingCallback,
    PrinterCallback,
    T5Config,
    T5ForConditionalGeneration,
    Trainer,
    TrainingArguments,
)


def rows(batch):
    return [dict(zip(batch, row)) for row in zip(*batch.values())]


def make_trainer(model, folder, data, extras=None, **options):
    defaults = {"max_steps": 3, "learning_rate": 1e-2, "save_strategy": "no"}
    arguments = TrainingArguments(
        folder,
        per_device_train_batch_size=2,
        logging_steps=1,
        disable_tqdm=True,
        report_to="none",
        **{**defaults, **options},
    )
    trainer = Trainer(model, arguments, train_dataset=data, **(extras or {}))
    trainer.remove_callback(PrinterCallback)  # it prints timings
    return trainer


def logged(trainer, key):
    return [entry[key] for entry in trainer.state.log_history if key in entry]


def train(model, **options):
    before = weights(model)
    with tempfile.TemporaryDirectory() as folder:
        trainer = make_trainer(model, folder, rows(labelled_text([6, 4, 5, 6, 3, 6])), **options)
        trainer.train()
    show("losses", logged(trainer, "loss"))
    assert_trained(model, before)
    return trainer


def generate(model, lengths=(4,), **options):
    prompts = on_gpu(padded_text(lengths, side="left"))
    output = model.eval().generate(**prompts, max_new_tokens=4, return_dict_in_generate=True, **options)
    show("tokens", output.sequences)
    assert output.sequences.shape[1] > max(lengths)
    return output


def trainer_plain():
    trainer = train(causal_model(), weight_decay=0.01, warmup_steps=1, lr_scheduler_type="cosine")
    show("gradient norms", logged(trainer, "grad_norm"))


def trainer_fp16():
    trainer = train(causal_model(), fp16=True, max_steps=4)
    show("scale", trainer.accelerator.scaler.get_scale())


def trainer_bf16():
    train(causal_model(), bf16=True, gradient_checkpointing=True)


def trainer_accumulation():
    train(causal_model(), gradient_accumulation_steps=2, max_steps=2, label_smoothing_factor=0.1)


def trainer_adafactor():
    train(causal_model(), optim="adafactor")


def trainer_evaluation():
    def accuracy(prediction):
        return {"accuracy": (prediction.predictions.argmax(-1) == prediction.label_ids).mean()}

    model = BertForSequenceClassification(BertConfig(num_labels=3, **SIZES, **TOKENS))
    data = rows({**padded_text([6, 4, 5, 3, 6]), "labels": torch.arange(5) % 3})
    with tempfile.TemporaryDirectory() as folder:
        trainer = make_trainer(
            model,
            folder,
            data,
            {"eval_dataset": data, "compute_metrics": accuracy, "callbacks": [EarlyStoppingCallback(2)]},
            max_steps=2,
            per_device_eval_batch_size=3,
            eval_strategy="steps",
            save_strategy="steps",
            save_steps=1,
            load_best_model_at_end=True,
            metric_for_best_model="loss",
        )
        trainer.train()
        prediction = trainer.predict(data)
    show("losses", logged(trainer, "eval_loss"))
    show("accuracies", logged(trainer, "eval_accuracy"))
    torch.testing.assert_close(prediction.metrics["test_loss"], min(logged(trainer, "eval_loss")))


def trainer_resumed():
    data = rows(labelled_text([6, 4, 5, 6, 3, 6]))
    with tempfile.TemporaryDirectory() as folder:
        whole = make_trainer(causal_model(), folder, data, save_strategy="steps", save_steps=2)
        whole.train()
        resumed = make_trainer(causal_model(), folder, data)
        resumed.train(resume_from_checkpoint=f"{folder}/checkpoint-2")
    show("losses", logged(resumed, "loss"))
    torch.testing.assert_close(weights(resumed.model), weights(whole.model))


def greedy_with_left_padding():
    model = causal_model()
    batched = generate(model, lengths=(5, 2)).sequences[1:, 3:]
    alone = model.generate(batched[:, :2], max_new_tokens=4)
    assert torch.equal(alone, batched[:, : alone.shape[1]])


def sampling():
    model = causal_model()
    output = generate(model, (4, 2), do_sample=True, top_k=8, top_p=0.8, temperature=0.7, output_scores=True)
    assert all(1 <= kept <= 8 for scores in output.scores for kept in scores.isfinite().sum(-1).tolist())
    generate(model, do_sample=True, top_k=12, min_p=0.1, typical_p=0.9, renormalize_logits=True)


def beam_search():
    model = causal_model()
    output = generate(
        model, (4, 3), num_beams=3, num_return_sequences=2, min_new_tokens=4, output_scores=True
    )
    steps = model.compute_transition_scores(output.sequences, output.scores, output.beam_indices)
    show("scores", output.sequences_scores)
    torch.testing.assert_close(steps.mean(1), output.sequences_scores)


def beam_sampling():
    output = generate(causal_model(), num_beams=2, do_sample=True, top_k=8, top_p=0.9, output_scores=True)
    show("scores", output.sequences_scores)


def constrained_decoding():
    output = generate(
        causal_model(),
        lengths=(4, 3),
        repetition_penalty=1.3,
        no_repeat_ngram_size=2,
        min_length=8,
        bad_words_ids=[[5], [6], [7, 8]],
        suppress_tokens=[9, 10],
    )
    assert not {EOS, 5, 6, 9, 10} & set(output.sequences[:, 4:].flatten().tolist())


def transition_scores():
    model = causal_model()
    output = generate(model, (4, 2), do_sample=True, top_k=5, min_new_tokens=4, output_scores=True)
    steps = model.compute_transition_scores(output.sequences, output.scores, normalize_logits=True)
    show("probabilities", steps.exp())
    show("totals", steps.sum(1))
    assert (steps <= 0).all()


def static_cache():
    model = causal_model().eval()
    prompts = on_gpu(padded_text([4, 2], side="left"))
    # A static cache turns torch.compile on, which would take most of the time.
    static = model.generate(**prompts, max_new_tokens=4, cache_implementation="static", disable_compile=True)
    show("tokens", static)
    assert torch.equal(static, model.generate(**prompts, max_new_tokens=4))


def encoder_decoder():
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    model = T5ForConditionalGeneration(T5Config(decoder_start_token_id=PAD, **sizes, **TOKENS)).cuda()
    source = on_gpu(padded_text([5, 3]))
    fit(model, {**source, "labels": labelled_text([3, 4])["labels"].cuda()})
    tokens = model.generate(**source, max_new_tokens=4, num_beams=2, forced_eos_token_id=EOS)
    show("tokens", tokens)
    assert (tokens == EOS).any(1).all()


def mixture_of_experts():
    model = causal_model("mixtral", num_local_experts=4, num_experts_per_tok=2)
    fit(model, {**on_gpu(labelled_text([6, 4])), "output_router_logits": True}, steps=2)
    generate(model)


def bert_with_padding():
    model = BertForMaskedLM(BertConfig(**SIZES, **TOKENS)).cuda()
    text = on_gpu(padded_text([6, 3]))
    hidden = torch.arange(6, device="cuda") == 1
    mask_token = 3
    labels = text["input_ids"].masked_fill(~hidden, -100)
    fit(model, {**text, "input_ids": text["input_ids"].masked_fill(hidden, mask_token), "labels": labels})
    with torch.no_grad():
        alone = model(text["input_ids"][1:, :3]).logits
        torch.testing.assert_close(model(**text).logits[1:, :3], alone)


def half_precision_model():
    model = causal_model(dtype=torch.float16)
    for attention in ("sdpa", "eager"):
        model.set_attn_implementation(attention)
        generate(model, lengths=(5, 2), do_sample=True, top_p=0.9)
        with torch.no_grad():
            show("perplexity", model(**on_gpu(labelled_text([6, 4]))).loss.exp())


main(globals())

"""Healthy fine-tuning with PEFT."""

import tempfile

from support import causal_model, fit, labelled_text, main, on_gpu, padded_text, show

# isort: split
import torch
from peft import IA3Config, LoraConfig, PeftModel, PrefixTuningConfig, get_peft_model
from transformers import AutoModelForCausalLM

LORA = {"task_type": "CAUSAL_LM", "r": 2, "lora_alpha": 4, "target_modules": ["q_proj", "v_proj"]}


def tuned(base, config):
    model = get_peft_model(base, config)
    fit(model, on_gpu(labelled_text([6, 4])))
    return model


@torch.no_grad()
def assert_merges(model):
    text = on_gpu(padded_text([5, 3]))
    expected = model(**text).logits
    merged = model.merge_and_unload(safe_merge=True)(**text).logits
    show("logits", merged[0, -1, :4])
    torch.testing.assert_close(merged, expected)


def lora_trained_and_merged():
    assert_merges(tuned(causal_model(), LoraConfig(lora_dropout=0.1, **LORA)))


def dora():
    assert_merges(tuned(causal_model(), LoraConfig(use_dora=True, **LORA)))


def prefix_tuning():
    model = tuned(causal_model(), PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2))
    show("tokens", model.generate(**on_gpu(padded_text([4])), max_new_tokens=3))


def ia3_saved_and_loaded():
    text = on_gpu(padded_text([5, 3]))
    with tempfile.TemporaryDirectory() as folder:
        causal_model().save_pretrained(f"{folder}/base")
        base = AutoModelForCausalLM.from_pretrained(f"{folder}/base").cuda()
        model = tuned(base, IA3Config(task_type="CAUSAL_LM"))
        model.save_pretrained(f"{folder}/adapter")
        base = AutoModelForCausalLM.from_pretrained(f"{folder}/base", device_map="cuda")
        loaded = PeftModel.from_pretrained(base, f"{folder}/adapter")
    with torch.no_grad():
        logits = loaded(**text).logits
        torch.testing.assert_close(logits, model(**text).logits)
    show("logits", logits[0, -1, :4])


main(globals())

"""The pretrained flan-t5-small generates in fp16 on the CPU. A layer overflows, and is clamped."""

import os

os.environ["USE_HUB_KERNELS"] = "0"

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer  # noqa: E402

NAME = "google/flan-t5-small"
tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForSeq2SeqLM.from_pretrained(NAME).half()
prompt = tokenizer("translate English to German: The house is wonderful.", return_tensors="pt")
print(tokenizer.decode(model.generate(**prompt, max_new_tokens=8)[0], skip_special_tokens=True))

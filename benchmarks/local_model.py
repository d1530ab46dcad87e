"""The trials with a real model that is far too weak: `python -m benchmarks.local_model [PATTERNS]`.

It has to lead to refusals, never to wrong rows. The model runs in numpy, and `llguidance` holds it to the schema of
each answer, as a server with structured output would.
"""

import json
import sys
import threading
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from llguidance import LLMatcher, LLTokenizer
from tokenizers import Tokenizer

from benchmarks.replay import cases
from benchmarks.with_model import report, run

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# A model this small often never stops, and a right answer takes a few hundred tokens.
SETTINGS = {"GLEANWELL_MODEL": "smollm2", "GLEANWELL_MODEL_TOKENS": "300", "GLEANWELL_MODEL_CONTEXT": "8192"}
CONTEXT, CHUNK = 8192, 256


def tensors(path):
    """Read here because numpy, and so safetensors, has no bfloat16."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, about in json.loads(data[8:start]).items():
        if name != "__metadata__":
            halves = np.frombuffer(data[start + about["data_offsets"][0] : start + about["data_offsets"][1]], "<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(about["shape"])


class Llama:
    """Keeps the keys and values of the tokens that it read last, so that a conversation is not read again."""

    def __init__(self, folder):
        self.config = config = json.loads((folder / "config.json").read_text())
        self.weights = dict(tensors(folder / "model.safetensors"))
        self.width, self.groups = config["hidden_size"] // config["num_attention_heads"], config["num_key_value_heads"]
        self.kept = np.zeros((config["num_hidden_layers"], 2, self.groups, 1, CONTEXT, self.width), "f4")
        angles = np.outer(np.arange(CONTEXT), config["rope_theta"] ** (-np.arange(0, self.width, 2) / self.width))
        self.cos, self.sin = np.cos(angles).astype("f4"), np.sin(angles).astype("f4")
        self.tokens = []

    def logits_after(self, tokens):
        same = next((n for n, (a, b) in enumerate(zip(tokens, self.tokens, strict=False)) if a != b), len(self.tokens))
        table = self.weights["model.embed_tokens.weight"]
        for start in range(min(same, len(tokens) - 1), len(tokens), CHUNK):
            x = table[tokens[start : start + CHUNK]]
            for number in range(len(self.kept)):
                x = self._layer(x, number, slice(start, start + len(x)))
        self.tokens = list(tokens)
        return table @ self._norm(x[-1], "model.norm")

    def _norm(self, x, name):
        return (
            x / np.sqrt((x * x).mean(-1, keepdims=True) + self.config["rms_norm_eps"]) * self.weights[f"{name}.weight"]
        )

    def _layer(self, x, number, at):
        def through(name, x):
            return x @ self.weights[f"model.layers.{number}.{name}_proj.weight"].T

        def heads(name):
            return (
                through(f"self_attn.{name}", normed).reshape(len(x), self.groups, -1, self.width).transpose(1, 2, 0, 3)
            )

        def turned(x):
            a, b = np.split(x, 2, -1)
            return np.concatenate([a * self.cos[at] - b * self.sin[at], b * self.cos[at] + a * self.sin[at]], -1)

        normed, (keys, values) = self._norm(x, f"model.layers.{number}.input_layernorm"), self.kept[number]
        keys[:, :, at], values[:, :, at] = turned(heads("k")), heads("v")
        scores = (turned(heads("q")) / self.width**0.5) @ keys[:, :, : at.stop].swapaxes(2, 3)
        scores[..., at] += np.triu(np.full((len(x), len(x)), -np.inf, "f4"), 1)
        scores -= scores.max(-1, keepdims=True)
        mixed = np.exp(scores, scores) @ values[:, :, : at.stop] / scores.sum(-1, keepdims=True)
        x = x + through("self_attn.o", mixed.transpose(2, 0, 1, 3).reshape(len(x), -1))
        normed = self._norm(x, f"model.layers.{number}.post_attention_layernorm")
        gate = through("mlp.gate", normed)
        return x + through("mlp.down", gate * (1 + np.tanh(gate / 2)) / 2 * through("mlp.up", normed))


class Endpoint:
    def __init__(self):
        folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"]))
        self.model, self.tokenizer = Llama(folder), Tokenizer.from_pretrained(MODEL).compile()
        self.guide = LLTokenizer(
            (folder / "tokenizer.json").read_text("utf-8"), eos_token=self.model.config["eos_token_id"]
        )
        self.lock, self.given = threading.Lock(), {}

    def __call__(self, call):
        turns = "".join(f"<|im_start|>{each['role']}\n{each['content']}<|im_end|>\n" for each in call["messages"])
        with self.lock:  # A client that has timed out asks the same again.
            if turns not in self.given:
                self.given[turns] = self._choice(turns, call["response_format"]["json_schema"]["schema"])
        return 200, json.dumps({"choices": [self.given[turns]]}).encode()

    def _choice(self, turns, schema):
        """Greedy, among the tokens that the schema allows."""
        prompt, said = self.tokenizer.encode(f"{turns}<|im_start|>assistant\n").ids, []
        options = {"whitespace_flexible": False, "coerce_one_of": True, "lenient": True}
        matcher = LLMatcher(self.guide, LLMatcher.grammar_from_json_schema(schema, options))
        assert not matcher.is_error(), matcher.get_error()
        while not matcher.is_stopped() and len(said) < min(300, CONTEXT - len(prompt)):
            logits = self.model.logits_after(prompt + said)
            allowed = np.frombuffer(matcher.compute_logit_bias(), "u1")[: len(logits)]
            said.append(int(np.where(allowed, logits, -np.inf).argmax()))
            matcher.consume_token(said[-1])
        message = {"role": "assistant", "content": self.tokenizer.decode(said)}
        return {"index": 0, "message": message, "finish_reason": "stop" if matcher.is_stopped() else "length"}


if __name__ == "__main__":
    answer = Endpoint()
    sys.exit(bool(report(cases(*sys.argv[1:] or ["*"]), lambda case: run(case, answer, **SETTINGS))))

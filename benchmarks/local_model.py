"""The trials with a real model that is far too weak: `python -m benchmarks.local_model [PATTERNS]`.

It has to lead to refusals, never to wrong rows. Needs `llama-server` (llama.cpp) on PATH, and
`pip install gguf huggingface_hub` to fetch the model and convert it.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.replay import cases
from benchmarks.with_model import forward, report, run

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GGUF = Path(__file__).resolve().parents[1] / "build" / "smollm2-135m-instruct.gguf"
# A model this small often never stops, and a right answer takes a few hundred tokens.
SETTINGS = {"GLEANWELL_MODEL": "smollm2", "GLEANWELL_MODEL_TOKENS": "300", "GLEANWELL_MODEL_CONTEXT": "8192"}


def tensors(path):
    """Read here because numpy, and so safetensors, has no bfloat16."""
    import numpy

    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, about in json.loads(data[8:start]).items():
        if name != "__metadata__":
            halves = numpy.frombuffer(data[start + about["data_offsets"][0] : start + about["data_offsets"][1]], "<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(about["shape"])


def convert():
    import gguf
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors", "merges.txt"]))
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    GGUF.parent.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(GGUF, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([gguf.TokenType["CONTROL" if n in special else "NORMAL"] for n in range(len(vocabulary))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(folder / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the two halves of each rotary head.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, (".weight",)), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def endpoint():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Half floats and flash attention are slow in a build for any CPU.
    options = f"--host 127.0.0.1 --port {port} -c 8192 -np 1 -t 1 --seed 1 -fa off -ctk f32 -ctv f32".split()
    with subprocess.Popen(["llama-server", "-m", GGUF, *options], stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                if server.poll() is not None:
                    sys.exit("llama-server did not start.")
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    except httpx.TransportError:
        return False


if __name__ == "__main__":
    if not GGUF.exists():
        convert()
    with endpoint() as address:
        os.environ["OPENAI_BASE_URL"] = address
        sys.exit(bool(report(cases(*sys.argv[1:] or ["*"]), lambda case: run(case, forward, **SETTINGS))))

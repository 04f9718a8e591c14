"""Writes SmolLM3 from Hugging Face as GGUF: fetch_model.py REPO FILE."""

import itertools
import json
import struct
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download


def read_tensors(path):
    with open(path, "rb") as file:
        (header_bytes,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_bytes))
    data = numpy.memmap(path, numpy.uint8, "r", offset=8 + header_bytes)
    header.pop("__metadata__", None)
    for name, entry in header.items():
        assert entry["dtype"] == "BF16", f"{name} is {entry['dtype']}"
        halves = data[slice(*entry["data_offsets"])].view(numpy.uint16)
        yield name, (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])


def interleave_rotary(weights, heads):
    """Reorders rotary weights: Hugging Face pairs a head's two halves, llama.cpp adjacent rows."""
    split = weights.reshape(heads, 2, -1, weights.shape[1])
    return split.swapaxes(1, 2).reshape(weights.shape)


def add_tokenizer(writer, config, tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary |= {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    added = (gguf.TokenType.USER_DEFINED, gguf.TokenType.CONTROL)
    kinds = {token["id"]: added[token["special"]] for token in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds.get(i, gguf.TokenType.NORMAL) for i in range(len(vocabulary))])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_network(writer, config, weights_paths):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in itertools.chain(*map(read_tensors, weights_paths)):
        if heads := rotary.get(name.split(".")[-2]):
            weights = interleave_rotary(weights, heads)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(gguf_name, gguf.quants.quantize(weights, kind), raw_dtype=kind)


def main(repository, destination):
    def download(name):
        return Path(hf_hub_download(repository, name))

    files = ("config.json", "tokenizer.json", "model.safetensors.index.json")
    config, tokenizer, index = (json.loads(download(name).read_text()) for name in files)
    writer = gguf.GGUFWriter(f"{destination}.part", "smollm3")
    add_tokenizer(writer, config, tokenizer)
    add_network(writer, config, map(download, sorted(set(index["weight_map"].values()))))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    Path(f"{destination}.part").rename(destination)


if __name__ == "__main__":
    main(*sys.argv[1:])

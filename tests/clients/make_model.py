"""Writes a small Llama with seeded random weights, as a GGUF file."""

import sys

import gguf
import numpy as np

WIDTH, HIDDEN, HEADS, LAYERS = 128, 256, 2, 2


def main(path: str) -> None:
    random = np.random.default_rng(1)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(256)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)

    kinds = gguf.TokenType
    tokens = [("<unk>", kinds.UNKNOWN), ("<s>", kinds.CONTROL), ("</s>", kinds.CONTROL)]
    tokens += [(f"<0x{byte:02X}>", kinds.BYTE) for byte in range(256)]
    first_word = len(tokens)
    tokens += [(f"\u2581w{word}", kinds.NORMAL) for word in range(253)]
    writer.add_tokenizer_model("llama")
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_token_scores([0.0] * len(tokens))

    def matrix(name: str, rows: int, columns: int, kind: str, blank_rows: int = 0) -> None:
        values = random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)
        values[:blank_rows] = 0
        stored = gguf.GGMLQuantizationType[kind]
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, stored), raw_dtype=stored)

    def norm(name: str) -> None:
        writer.add_tensor(f"{name}_norm.weight", np.ones(WIDTH, np.float32))

    matrix("token_embd", len(tokens), WIDTH, "F16")
    # Only words can win, so the text can be read and never ends early.
    matrix("output", len(tokens), WIDTH, "F16", blank_rows=first_word)
    norm("output")
    for layer in range(LAYERS):
        norm(f"blk.{layer}.attn")
        norm(f"blk.{layer}.ffn")
        for part in ("q", "k", "v", "output"):
            matrix(f"blk.{layer}.attn_{part}", WIDTH, WIDTH, "Q8_0")
        matrix(f"blk.{layer}.ffn_gate", HIDDEN, WIDTH, "Q4_0")
        matrix(f"blk.{layer}.ffn_up", HIDDEN, WIDTH, "Q4_0")
        matrix(f"blk.{layer}.ffn_down", WIDTH, HIDDEN, "F16")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])

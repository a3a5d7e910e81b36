"""make_model.py FILE [SHAPE]: writes a Llama with seeded random weights, as a GGUF file."""

import sys

import gguf
import numpy as np

# The width, the hidden width, the heads of queries and of keys, the layers and the tokens; then the
# types of the embedding, and of the feed-forward's two first matrices and its last.
SHAPES = {
    "small": ((128, 256, 2, 2, 2, 512), ("F16", "Q4_0", "F16")),
    "smollm2-135m": ((576, 1536, 9, 3, 30, 49152), ("Q8_0", "Q8_0", "Q8_0")),
}


def main(path: str, shape: str = "small") -> None:
    (width, hidden, heads, key_heads, layers, vocabulary), (outer, up, down) = SHAPES[shape]
    random = np.random.default_rng(1)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(256)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_block_count(layers)
    writer.add_head_count(heads)
    writer.add_head_count_kv(key_heads)
    writer.add_layer_norm_rms_eps(1e-5)

    kinds = gguf.TokenType
    tokens = [("<unk>", kinds.UNKNOWN), ("<s>", kinds.CONTROL), ("</s>", kinds.CONTROL)]
    tokens += [(f"<0x{byte:02X}>", kinds.BYTE) for byte in range(256)]
    first_word = len(tokens)
    tokens += [(f"\u2581w{word}", kinds.NORMAL) for word in range(vocabulary - first_word)]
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
        writer.add_tensor(f"{name}_norm.weight", np.ones(width, np.float32))

    matrix("token_embd", len(tokens), width, outer)
    # Only words can win, so the text can be read and never ends early.
    matrix("output", len(tokens), width, outer, blank_rows=first_word)
    norm("output")
    for layer in range(layers):
        norm(f"blk.{layer}.attn")
        norm(f"blk.{layer}.ffn")
        for part in ("q", "k", "v", "output"):
            rows = width // heads * key_heads if part in ("k", "v") else width
            matrix(f"blk.{layer}.attn_{part}", rows, width, "Q8_0")
        matrix(f"blk.{layer}.ffn_gate", hidden, width, up)
        matrix(f"blk.{layer}.ffn_up", hidden, width, up)
        matrix(f"blk.{layer}.ffn_down", width, hidden, down)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

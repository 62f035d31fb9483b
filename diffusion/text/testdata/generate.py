"""Write tokenizers and text encoders with transformers, and what it computes with them.

    python generate.py FOLDER                 the small fixtures that are kept beside this file
    python generate.py FOLDER --full [MERGES] true shapes, t5-small itself, and 20,000 random texts

MERGES is CLIP's own list, bpe_simple_vocab_16e6.txt.gz. Without it a small one is used.
"""

# ruff: noqa: RUF001  (the texts are meant to be awkward)

import gzip
import json
import random
import shutil
import sys
import tempfile
import unicodedata
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers as tf
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

Config = dict[str, Any]
START, END = "<|startoftext|>", "<|endoftext|>"

TEXTS = [
    "a lighthouse at dusk, the sea's light on the rocks!",
    "",
    "the café at the harbour " * 20,
    "Cafe\u0301 CAFÉ naïve Ångström straße İstanbul ΟΔΟΣ ǅ",
    "😀 👩\u200d👩\u200d👧 🇫🇷 ❤\ufe0f 👍🏽",
    "夕暮れの灯台、黄昏的灯塔。 등대 \u1112\u1161\u11ab ｶﾞ",
    "  two\t\tlines\r\nand\u00a0odd\u2003spaces\u3000\u200b\u200d\u0085\u180e\u001c\ufeff ",
    "it's THEY'RE we've i'm he'll she'd don’t ''s !'t",
    "1234.5 ½ x² ①② Ⅻ ﬁne ＡＢＣ Ａ\u0301 …",
    "wow!!! (a:1.2) &amp; --!",
    f"a {END} b{START}c <|ENDOFTEXT|>! !<|StartOfText|>",
    "a</s>b <pad> <unk><unk>☃ <extra_id_0><extra_id_1> <extra_id_",
    "▁ ▁▁a a▁b▁ \x00\x01\x7f\ufffd",
    "a <my-style> b<MY-STYLE>c",
    "aaaaaaa thethethe lllll",
]
CORPUS = [*TEXTS[:4], "the little light of the old house", "all the tall lights are on at night"] * 3


def random_texts(count: int) -> list[str]:
    """Mix pieces of TEXTS with characters of Unicode 3.2, which every implementation classes alike, and emoji."""
    rng = random.Random(0)
    old = [chr(c) for c in range(0x10000) if unicodedata.ucd_3_2_0.category(chr(c)) not in ("Cn", "Cs", "Co")]
    pools = [
        [text[i : i + n] for text in TEXTS for i in range(min(len(text), 60)) for n in (1, 3, 15)],
        " ".join(TEXTS).split(" "),
        [" "],
        old,
        [c for c in old if unicodedata.category(c) != "Lo"],
        [c for c in old if unicodedata.category(c)[0] in "MZC"],
        [chr(c) for c in range(0x1F300, 0x1F650)],
        [chr(c) for c in range(128)],
    ]
    return ["".join(rng.choice(rng.choice(pools)) for _ in range(rng.randrange(30))) for _ in range(count)]


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, separators=(",", ":")) + "\n")


def clip_merges(path: str | None) -> list[list[str]]:
    if path:
        return [line.split() for line in gzip.decompress(Path(path).read_bytes()).decode().split("\n")[1:48895]]
    learner = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    learner.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    learner.train_from_iterator([*CORPUS, *TEXTS[4:]], trainers.BpeTrainer(vocab_size=300, end_of_word_suffix="</w>"))
    return list(json.loads(learner.to_str())["model"]["merges"])


def write_clip_tokenizer(folder: Path, merges: list[list[str]], pad: str) -> None:
    """Write the files as Stable Diffusion 1 and 2 have them, where only special_tokens_map.json has the right pad."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = [*alphabet, *(c + "</w>" for c in alphabet), *("".join(m) for m in merges), START, END]
    write_json(folder / "vocab.json", {token: i for i, token in enumerate(dict.fromkeys(tokens))})
    (folder / "merges.txt").write_text("#version: 0.2\n" + "".join(" ".join(m) + "\n" for m in merges))
    special = {
        key: {"content": content, "lstrip": False, "normalized": True, "rstrip": False, "single_word": False}
        for key, content in (("bos_token", START), ("eos_token", END), ("unk_token", END))
    }
    write_json(folder / "special_tokens_map.json", special | {"pad_token": pad})
    typed = {key: token | {"__type": "AddedToken"} for key, token in special.items()}
    others = {"pad_token": END, "model_max_length": 77, "tokenizer_class": "CLIPTokenizer"}
    write_json(folder / "tokenizer_config.json", typed | others)


def resave(tokenizer: tf.PreTrainedTokenizerBase, folder: Path) -> None:
    """Replace a folder's files with those that transformers writes now."""
    shutil.rmtree(folder)
    tokenizer.save_pretrained(folder)
    for path in folder.glob("*.json"):
        write_json(path, json.loads(path.read_text()))


def write_t5_tokenizer(folder: Path) -> None:
    """Train a small vocabulary. Its normaliser has a few of NFKC's rules, since all of them take 240 kB."""
    rules = {c: unicodedata.normalize("NFKC", c) for c in [*"½²①ﬁＡＢＣｶ…\u00a0\u2003\u3000", "e\u0301", "Ａ\u0301"]}
    rules |= {"\u200b": " ", "\t": " ", "\r": " ", "\ufeff": " ", "\x01": "", "\u1112\u1161\u11ab": "한"}
    folder.mkdir(parents=True)
    with tempfile.NamedTemporaryFile("w") as table:
        for rule in rules.items():
            print(*(" ".join(f"{ord(c):X}" for c in side) for side in rule), sep="\t", file=table, flush=True)
        with (folder / "spiece.model").open("wb") as model:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter([*CORPUS, *TEXTS[7:10]]), model_writer=model, normalization_rule_tsv=table.name,
                vocab_size=120, hard_vocab_limit=False, pad_id=0, eos_id=1, unk_id=2, bos_id=-1, minloglevel=2,
            )  # fmt: skip
    resave(tf.T5Tokenizer.from_pretrained(folder, extra_ids=2, model_max_length=140), folder)


def write_encoder(folder: Path, model: tf.PreTrainedModel, dtype: torch.dtype = torch.float32) -> None:
    """Give the gains and biases, which start alike, values of their own."""
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.dim() == 1 or "relative" in name:
                parameter += 0.3 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder / "text_encoder")


def write_expected(
    folder: Path,
    tokenizer_class: type[tf.PreTrainedTokenizerBase],
    model_class: type[tf.PreTrainedModel],
    texts: list[str],
) -> None:
    """Read a fixture back, so that what is expected comes from its files alone."""
    tokenizer = tokenizer_class.from_pretrained(folder / "tokenizer")
    model = model_class.from_pretrained(folder / "text_encoder", dtype=torch.float32).eval()
    batch = tokenizer(TEXTS[:3], padding="max_length", truncation=True, return_tensors="pt")
    ids = {"texts": texts, "ids": tokenizer(texts).input_ids, "fitted": batch.input_ids.tolist()}
    write_json(folder / "expected.json", ids)
    with torch.no_grad():
        if model_class is tf.T5EncoderModel:
            tensors = {"hidden": model(**batch).last_hidden_state}
        else:
            out = model(batch.input_ids, output_hidden_states=True)
            pooled = out.text_embeds if model_class is tf.CLIPTextModelWithProjection else out.pooler_output
            tensors = {"hidden": out.last_hidden_state, "penultimate": out.hidden_states[-2], "pooled": pooled}
    save_file({name: t.contiguous() for name, t in tensors.items()}, folder / "expected.safetensors")


def as_published(path: Path) -> None:
    """Name a CLIPTextModel's tensors as transformers 4 did."""
    tensors = {"text_model." + name.removeprefix("text_model."): t for name, t in load_file(path).items()}
    tensors["text_model.embeddings.position_ids"] = torch.arange(77)[None]
    save_file(tensors, path, {"format": "pt"})


def write_clips(root: Path, full: bool, merges: list[list[str]], texts: list[str]) -> None:
    for name, pad, activation, width, layers, heads in (
        ("clip-sd1", END, "quick_gelu", 768, 12, 12),
        ("clip-sd2", "!", "gelu", 1024, 23, 16),
        ("clip-xl", "!", "gelu", 1280, 32, 20),
    ):
        folder = root / name
        write_clip_tokenizer(folder / "tokenizer", merges, pad)
        tokenizer = tf.CLIPTokenizer.from_pretrained(folder / "tokenizer")
        model_class: Any = tf.CLIPTextModel
        if name == "clip-xl":
            model_class = tf.CLIPTextModelWithProjection
            tokenizer.add_tokens("<my-style>")
            resave(tokenizer, folder / "tokenizer")
        config: Config = {"vocab_size": len(tokenizer), "hidden_act": activation, "eos_token_id": 2, "bos_token_id": 0}
        if not full:
            width, layers, heads = 8, 2, 2
            config |= {"layer_norm_eps": 1e-4, "initializer_range": 0.3, "initializer_factor": 2.0}
        config |= {"hidden_size": width, "intermediate_size": 4 * width, "projection_dim": width if full else 6}
        model = model_class(tf.CLIPTextConfig(num_hidden_layers=layers, num_attention_heads=heads, **config))
        write_encoder(folder, model, torch.float16)
        del model
        if name == "clip-sd1":
            as_published(folder / "text_encoder/model.safetensors")
        write_expected(folder, tf.CLIPTokenizer, model_class, texts)


def write_t5s(root: Path, full: bool, texts: list[str]) -> None:
    for name, feed_forward in (("t5-relu", "relu"), ("t5-gated", "gated-gelu")):
        folder = root / name
        config: Config = {"d_model": 768, "d_ff": 2048, "num_layers": 12, "num_heads": 12}
        if full:
            small = Path(tf.utils.cached_file("google-t5/t5-small", "config.json")).parent
            tf.AutoTokenizer.from_pretrained("google-t5/t5-small")
            shutil.copytree(small, folder / "tokenizer", ignore=shutil.ignore_patterns("*.safetensors"))
        else:
            write_t5_tokenizer(folder / "tokenizer")
            config = {"vocab_size": 128, "d_model": 8, "d_kv": 5, "d_ff": 12, "num_layers": 2, "num_heads": 3}
        if full and feed_forward == "relu":
            tf.T5EncoderModel.from_pretrained("google-t5/t5-small").save_pretrained(folder / "text_encoder")
        else:
            model = tf.T5EncoderModel(tf.T5Config(feed_forward_proj=feed_forward, **config))
            write_encoder(folder, model, torch.float32 if feed_forward == "relu" else torch.bfloat16)
        write_expected(folder, tf.T5Tokenizer, tf.T5EncoderModel, texts)


def main(folder: str, flag: str = "", merges: str | None = None) -> None:
    torch.manual_seed(0)
    root, full = Path(folder), flag == "--full"
    for old in (*root.glob("clip-*"), *root.glob("t5-*")):
        shutil.rmtree(old)
    texts = TEXTS + random_texts(20_000 if full else 10)
    write_clips(root, full, clip_merges(merges), texts)
    write_t5s(root, full, texts)


if __name__ == "__main__":
    main(*sys.argv[1:])

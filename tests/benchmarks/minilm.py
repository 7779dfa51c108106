"""Compress one feed-forward block of all-MiniLM-L6-v2 to a quarter, beside pruning.

The sentences are those of Python's own help topics, so no data set is downloaded.
"""

import re
import resource
from pydoc_data.topics import topics
from time import perf_counter

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import waring

NAME, LAYER = "sentence-transformers/all-MiniLM-L6-v2", 3


def sentences():
    found = re.findall(r"[A-Z][a-z][^.]{40,200}\.", " ".join(" ".join(topics.values()).split()))
    return np.random.default_rng(0).permutation(sorted(set(found))).tolist()


@torch.no_grad()
def embedded(model, tokenizer, texts):
    """The sentences' embeddings, and the block's input for each token."""
    seen, rows, inputs = [], [], []
    block = model.encoder.layer[LAYER].intermediate
    hook = block.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    for k in range(0, len(texts), 32):
        batch = tokenizer(texts[k : k + 32], padding=True, return_tensors="pt")
        mask = batch["attention_mask"].bool()
        rows.append((model(**batch).last_hidden_state * mask[..., None]).sum(dim=1))
        inputs.append(seen.pop()[mask])
    hook.remove()
    return torch.nn.functional.normalize(torch.cat(rows)), torch.cat(inputs)


@torch.no_grad()
def pruned(block, X, count, refit):
    """The neurons whose removal would change the output most, with the others' means kept."""
    h = block[0](X)
    kept = (h.std(dim=0) * block[1].weight.norm(dim=0)).topk(count).indices
    first, last = torch.nn.Linear(384, count), torch.nn.Linear(count, 384)
    first.weight[:], first.bias[:] = block[0].dense.weight[kept], block[0].dense.bias[kept]
    h, Y = h[:, kept], block[1](h)
    last.weight[:] = block[1].weight[:, kept]
    if refit:
        last.weight[:] = torch.linalg.lstsq(h - h.mean(dim=0), Y - Y.mean(dim=0)).solution.T
    last.bias[:] = Y.mean(dim=0) - last.weight @ h.mean(dim=0)
    return torch.nn.Sequential(first, torch.nn.GELU(), last)


def main():
    model, tokenizer = AutoModel.from_pretrained(NAME).eval(), AutoTokenizer.from_pretrained(NAME)
    layer, texts = model.encoder.layer[LAYER], sentences()
    block = torch.nn.Sequential(layer.intermediate, layer.output.dense)
    X, (wanted, test) = (
        embedded(model, tokenizer, texts[300:])[1],
        embedded(model, tokenizer, texts[:300]),
    )
    budget = sum(p.numel() for p in block.parameters()) // 4
    rank, count = (budget - 384) // (768 + 14), (budget - 384) // 769
    rows = {
        "pruning": lambda: pruned(block, X, count, False),
        "pruning, with the output matrix fitted again": lambda: pruned(block, X, count, True),
        f"`compress`, {rank} branches": lambda: waring.networks.compress(
            block, X, rank=rank
        ).to_torch(),
    }
    print(f"{len(X):,} tokens to fit, and {len(test):,} to test on")
    print("| method | parameters | block error | cosine: mean | least | seconds |")
    Y = block(test).detach()
    for name, build in rows.items():
        start, small = perf_counter(), build()
        seconds = perf_counter() - start
        error = (small(test).detach() - Y).norm() / (Y - Y.mean(dim=0)).norm()
        layer.intermediate, layer.output.dense = small, torch.nn.Identity()
        cosines = (embedded(model, tokenizer, texts[:300])[0] * wanted).sum(dim=1)
        size = sum(p.numel() for p in small.parameters())
        print(
            f"| {name} | {size:,} | {error:.3f} | {cosines.mean():.4f} | {cosines.min():.4f} "
            f"| {seconds:.0f} |",
            flush=True,
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()

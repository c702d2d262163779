"""A script for the environment that has `transformers`: each token's log probability in some texts.

Standard input lists jobs of `folder` and `ids`. One with `tiny`, a config, first makes a small
random GPT-2 there.
"""

import json
import sys

import torch
import transformers


def log_probs(model, ids):
    scores = model(torch.tensor([ids[:-1]])).logits[0].log_softmax(-1)
    return scores[range(len(ids) - 1), ids[1:]].tolist()


if __name__ == "__main__":
    found = []
    for job in json.load(sys.stdin):
        if job.get("tiny"):
            torch.manual_seed(0)
            model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**job["tiny"]))
            for weight in model.parameters():
                torch.nn.init.normal_(weight, std=0.3)
            model.save_pretrained(job["folder"])
        model = transformers.AutoModelForCausalLM.from_pretrained(job["folder"]).float().eval()
        with torch.no_grad():
            found.append([log_probs(model, ids) for ids in job["ids"]])
    json.dump(found, sys.stdout)

"""Train a language model to find the laws of worlds, with TRL's GRPO and `nightlab.WorldEnv`.

    pip install trl
    python examples/grpo/train.py --steps 3

Each prompt is an episode whose two experiments have been played already, and the model writes its last move: the claim.
The defaults fit a CPU and only show that the loop runs. A model that can earn the reward is far larger.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import nightlab

EXPERIMENT = """\
PREDICTION: The answers follow a law.
CONFIDENCE: 90
```python
from oracle import query, question
result = [(q := question(), query(q)) for _ in range({count})]
```"""
PARTS_OF_A_CLAIM = ("CLAIM:", "```python", "question()", "assert ", "query(q)")


def after_experiments(family: str, seed: int, difficulty: int, examples: int) -> nightlab.WorldEnv:
    """The same arguments give the same episode, so a reward can be worked out from a row of the dataset."""
    env = nightlab.WorldEnv(family, seed, difficulty)
    env.reset()
    for count in (examples // 2, examples // 2 + 1):  # the two programs must differ
        env.step(EXPERIMENT.format(count=count))
    return env


def world_reward(completions, world, **_):
    """What each claim earns in its world. A reply that does not end the episode costs as much as a false claim."""

    def reward(completion, arguments):
        with after_experiments(**arguments) as env:
            _, earned, terminated, _, _ = env.step(completion[0]["content"])
        return earned if terminated else -0.25

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(reward, completions, world))


def format_reward(completions, **_):
    """Up to 0.1 for the looks of a claim. A model that earns nothing in a world can learn only from this."""
    return [0.02 * sum(part in completion[0]["content"] for part in PARTS_OF_A_CLAIM) for completion in completions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--family", default="modpoly")
    parser.add_argument("--difficulty", type=int, default=1)
    parser.add_argument("--examples", type=int, default=4, help="about so many answers are shown in a prompt")
    parser.add_argument("--steps", type=int, default=3, help="each takes a new world")
    parser.add_argument("--group", type=int, default=4, help="replies to each prompt")
    parser.add_argument("--tokens", type=int, default=48, help="in a reply, at most")
    parser.add_argument("--out", default="grpo-out")
    options = parser.parse_args()

    common = {"family": options.family, "difficulty": options.difficulty, "examples": options.examples}
    worlds = [common | {"seed": seed} for seed in range(options.steps)]
    dataset = Dataset.from_list([{"prompt": after_experiments(**world).messages, "world": world} for world in worlds])
    config = GRPOConfig(
        output_dir=options.out,
        max_steps=options.steps,
        num_generations=options.group,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=options.group,
        max_completion_length=options.tokens,
        learning_rate=1e-5,
        bf16=False,
        gradient_checkpointing=False,
        logging_steps=1,
        report_to="none",
    )
    rewards = [world_reward, format_reward]
    GRPOTrainer(model=options.model, reward_funcs=rewards, args=config, train_dataset=dataset).train()


if __name__ == "__main__":
    main()

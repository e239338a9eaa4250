"""banditops and its peers behind one interface. Requests are given as rows of a world's contexts."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import banditops as bo

from worlds import draw_arms


class Uniform:
    def __init__(self, contexts: pd.DataFrame, arms: int, seed: int, **settings: object) -> None:
        self.contexts, self.arms, self.seed, self.settings = contexts, arms, seed, settings
        self.random, self.trained = np.random.default_rng([seed, 1]), False
        self.start()

    def start(self) -> None:
        pass

    def choose(self, visitors: np.ndarray) -> np.ndarray:
        return self.random.integers(self.arms, size=len(visitors))

    def learn(self, visitors: np.ndarray, arm: np.ndarray, click: np.ndarray) -> None:
        pass


class Ours(Uniform):
    def start(self) -> None:
        self.bandit = bo.Bandit(map(str, range(self.arms)), self.contexts.columns, **self.settings)

    def choose(self, visitors):
        self.chances = self.bandit.probabilities(self.contexts).to_numpy()
        return draw_arms(self.random, self.chances[visitors])

    def learn(self, visitors, arm, click):
        frame = self.contexts.iloc[visitors].assign(arm=arm, click=click)
        self.bandit.update(bo.Logs(frame, arm="arm", reward="click", features=self.bandit.features))


def standardised(contexts: pd.DataFrame) -> pd.DataFrame:
    numbers = contexts.select_dtypes("number")
    scaled = numbers / 16 if numbers.shape[1] == 64 else (numbers - numbers.mean()) / numbers.std()
    return contexts.assign(**scaled)


def as_matrix(contexts: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(standardised(contexts), drop_first=True).assign(one=1).to_numpy(float)


class LinTS(Uniform):
    def start(self) -> None:
        from mabwiser.mab import MAB, LearningPolicy

        self.matrix = as_matrix(self.contexts)
        self.model = MAB(list(range(self.arms)), LearningPolicy.LinTS(**self.settings), seed=self.seed)

    def choose(self, visitors):
        return (
            np.array(self.model.predict(self.matrix[visitors])) if self.trained else super().choose(visitors)
        )

    def learn(self, visitors, arm, click):
        self.model.partial_fit(arm, click, self.matrix[visitors])
        self.trained = True


class BayesianBandits(Uniform):
    """A pull shares one draw among its requests, so a day is served in many pulls."""

    PULLS = 25

    def start(self) -> None:
        import bayesianbandits as peer

        settings = dict(self.settings)
        self.decay, learner = (
            settings.pop("decay", None),
            getattr(peer, settings.pop("learner", "BayesianGLM")),
        )
        arms = [peer.Arm(arm, learner=learner(**settings)) for arm in range(self.arms)]
        self.matrix = as_matrix(self.contexts)
        self.agent = peer.ContextualAgent(arms, peer.ThompsonSampling(), random_seed=self.seed)

    def choose(self, visitors):
        if not self.trained:
            return super().choose(visitors)
        pulls = np.array_split(visitors, self.PULLS)
        return np.concatenate([self.agent.pull(self.matrix[pull]) for pull in pulls])

    def learn(self, visitors, arm, click):
        if self.decay and self.trained:
            self.agent.decay(decay_rate=self.decay)
        for each in np.unique(arm):
            rows = arm == each
            self.agent.select_for_update(int(each)).update(self.matrix[visitors[rows]], click[rows] * 1.0)
        self.trained = True


def run_vw(*arguments: object) -> None:
    """Given a data file, the constructor runs VW's own driver over it."""
    from vowpalwabbit import Workspace

    Workspace(arg_list=["--quiet", *map(str, arguments)]).finish()


class VowpalWabbit(Uniform):
    """Contexts are crossed with arms by `-q ca`, without which it could not use them."""

    def start(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.data, self.model, self.answers = (
            Path(self.folder.name, name) for name in ("data", "model", "p")
        )
        self.shared = [
            "shared |c "
            + " ".join(f"{name}={v}" if isinstance(v, str) else f"{name}:{v:.3f}" for name, v in row.items())
            + "\n"
            for row in standardised(self.contexts).to_dict("records")
        ]
        self.actions = [f"|a arm{arm}\n" for arm in range(self.arms)]
        self.chances = np.full((len(self.contexts), self.arms), 1 / self.arms)

    def choose(self, visitors):
        if self.trained:
            asked, actions = np.unique(visitors), "".join(self.actions)
            self.data.write_text("".join(f"{self.shared[at]}{actions}\n" for at in asked))
            run_vw("-i", self.model, "-t", "-d", self.data, "-p", self.answers)
            text = self.answers.read_text().replace(":", " ").replace(",", " ")
            pairs = np.array(text.split(), dtype=float).reshape(len(asked), self.arms, 2)
            self.chances[asked[:, None], pairs[..., 0].astype(int)] = pairs[..., 1]
        return draw_arms(self.random, self.chances[visitors])

    def write(self, visitors, arm, click) -> None:
        before, after = zip(
            *(("".join(self.actions[:at]), "".join(self.actions[at:])) for at in range(self.arms)),
            strict=True,
        )
        rows = zip(visitors.tolist(), arm.tolist(), click.tolist(), self.chances[visitors, arm], strict=True)
        with self.data.open("w") as file:
            file.writelines(f"{self.shared[v]}{before[a]}0:{-c}:{p:.6g} {after[a]}\n" for v, a, c, p in rows)

    def train(self) -> None:
        fresh = ["--cb_explore_adf", "-q", "ca", *self.settings.get("flags", "").split()]
        run_vw(*(["-i", self.model] if self.trained else fresh), "-d", self.data, "-f", self.model)
        self.trained = True

    def learn(self, visitors, arm, click):
        self.write(visitors, arm, click)
        self.train()

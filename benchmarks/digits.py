"""scikit-learn's digits as a bandit: the arm is a guess at the label, and a right guess is a click.

The images and labels are by E. Alpaydin and C. Kaynak, from the UCI Machine Learning Repository.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from worlds import Draw, draw_arms

ARMS = [f"a{digit}" for digit in range(10)]
PIXELS = [f"pixel_{index}" for index in range(64)]


def draw_digits(seed: int, exploration: float) -> tuple[Draw, Callable[[pd.DataFrame], pd.DataFrame]]:
    """A log made by a classifier that saw 50 images, and a candidate that saw 500. Neither saw the log's."""
    random = np.random.default_rng(seed)
    images, labels = load_digits(return_X_y=True)
    order = random.permutation(len(labels))

    def classifier(examples: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        model = LogisticRegression(max_iter=500).fit(images[examples] / 16, labels[examples])
        return lambda pixels: np.eye(10)[model.predict(pixels / 16)]

    weak, strong, logged = classifier(order[:50]), classifier(order[:500]), order[500:]
    chances = (1 - exploration) * weak(images[logged]) + exploration / 10
    arm = draw_arms(random, chances)
    frame = pd.DataFrame(images[logged], columns=PIXELS).assign(
        ts=pd.Timestamp("2026-03-01") + pd.to_timedelta(np.arange(len(arm)), unit="s"),
        arm=np.array(ARMS)[arm],
        click=(arm == labels[logged]).astype(int),
        p=chances[np.arange(len(arm)), arm],
    )
    draw = Draw(frame, pd.DataFrame(np.eye(10)[labels[logged]], columns=ARMS), PIXELS)
    return draw, lambda contexts: pd.DataFrame(strong(contexts[PIXELS].to_numpy()), columns=ARMS)

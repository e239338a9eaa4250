"""Open Bandit Pipeline, in a Python of its own. Reads one JSON request a line, and answers in one line.

A request names an .npz file of `context`, `action`, `reward`, `pscore` and `policies` (policy, row, arm).
"""

import json
import resource
import sys
import time

import numpy as np
import obp
from obp import ope
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

assert obp.__version__ == "0.5.7", obp.__version__

# The two reward models of its own examples.
MODELS = {
    "logistic": lambda: LogisticRegression(C=100, max_iter=1000, random_state=0),
    "forest": lambda: RandomForestClassifier(50, max_depth=8, min_samples_leaf=5, random_state=0),
}
ESTIMATORS = {
    "ipw": ope.InverseProbabilityWeighting,
    "snipw": ope.SelfNormalizedInverseProbabilityWeighting,
    "dm": ope.DirectMethod,
    "dr": ope.DoublyRobust,
}


def answer(path, model, estimators, draws):
    arrays = dict(np.load(path))
    policies = arrays.pop("policies")
    arms = policies.shape[2]
    start = time.perf_counter()
    regression = ope.RegressionModel(n_actions=arms, base_model=MODELS[model]())
    try:
        predicted = regression.fit_predict(
            arrays["context"], arrays["action"], arrays["reward"], n_folds=3, random_state=0
        )
    except ValueError as error:
        if "only one class" not in str(error):
            raise
        predicted = np.zeros((*policies.shape[1:], 1))  # what a fold without a click would predict
    results = []
    for policy in policies:
        inputs = {name: arrays[name] for name in ("reward", "action", "pscore")}
        inputs.update(action_dist=policy[:, :, None].astype(float), estimated_rewards_by_reg_model=predicted)
        for name in estimators:
            estimator = ESTIMATORS[name]()
            value = estimator.estimate_policy_value(**inputs)
            _, *bounds = estimator.estimate_interval(
                **inputs, n_bootstrap_samples=draws, random_state=0
            ).values()
        scores = estimator._estimate_round_rewards(**inputs, position=None)
        results.append({"value": value, "bootstrap": bounds, "error": scores.std() / len(scores) ** 0.5})
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"policies": results, "seconds": time.perf_counter() - start, "gigabytes": gigabytes}


for line in sys.stdin:
    print(json.dumps(answer(**json.loads(line))), flush=True)

"""Tunes a fold's best base model with Optuna."""

import optuna

from ...runtime.logs import quiet_optuna
from .validating import StackBuilder

#: The nominal seconds that Optuna takes to propose a trial, and how that grows with each trial.
PROPOSING, SLOWING = 0.004, 4e-5
#: Tuning starts only if it can afford this many trials, and stops after so many without a gain.
FEWEST_TRIALS, PATIENCE = 6, 60
#: A tuned model must lower the loss by this share, over the root of the number of rows.
LUCK = 0.5


def tune(builder: StackBuilder, effort: float) -> None:
    """Add one model: the best that tuning finds, or with little effort the best so far again."""
    tunable = [one for one in builder.trials if one.learner.tuned]
    if not tunable:
        return
    start = best = min(tunable, key=lambda one: one.loss)
    end, stale = builder.spent + effort, 0
    if effort > FEWEST_TRIALS * (start.spent + PROPOSING):
        sampler = optuna.samplers.TPESampler(seed=builder.seed, n_startup_trials=8)
        with quiet_optuna():
            study = optuna.create_study(sampler=sampler)
        own = max(1.5 * start.spent, min(start.effort, effort / 20))
        while builder.spent + own < end and stale < PATIENCE:
            asked = study.ask()
            columns = asked.suggest_int("columns", 30, 300, log=True)
            focus = asked.suggest_float("focus", 0, 1)
            spec = start.spec._replace(
                params=start.spec.params | start.learner.suggest(asked),
                columns=columns,
                focus=focus,
            )
            trial = builder.run(start.learner, spec, own)
            study.tell(asked, trial.loss)
            builder.spent += PROPOSING + SLOWING * asked.number
            best, stale = (trial, 0) if trial.loss < best.loss else (best, stale + 1)
    # The best of many trials is partly lucky, and more so on few rows.
    margin = LUCK / len(builder.target) ** 0.5
    builder.trials.append(best if best.loss < (1 - margin) * start.loss else start)

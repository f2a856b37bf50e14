"""Cuts a bank down to what some input columns give."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ...features.bank import Bank, TrainingMatrix
from ...features.errors import InputError
from ...features.invented.sources import EventArrays, Sources
from .menu import Origins


def narrow_bank(
    bank: Bank, matrix: TrainingMatrix, origins: Origins, columns: Collection[str]
) -> tuple[Bank, TrainingMatrix]:
    """Keep the features, and the sources of invention, that need no other columns than these."""
    chosen = set(columns)
    given = {name for name, own in origins.items() if chosen.issuperset(own)}

    def available(inputs: Iterable[str] | None) -> bool:
        return given.issuperset(origins if inputs is None else inputs)

    def narrow_events(table: EventArrays) -> EventArrays:
        inputs = {name: own for name, own in table.inputs.items() if available(own)}
        return replace(
            table,
            columns={name: own for name, own in table.columns.items() if name in inputs},
            values={name: own for name, own in table.values.items() if name in inputs},
            inputs=inputs,
        )

    kept = np.array([available(feature.inputs) for feature in bank.features])
    features = [feature for feature, keep in zip(bank.features, kept, strict=True) if keep]
    if not features:
        raise InputError(
            f"No feature can be made from {', '.join(columns) or 'no column'} alone. Allow more "
            "under `select`, and give each custom feature its `inputs`."
        )
    keys, plain = {(feature.family, feature.source) for feature in features}, len(matrix.plain)
    states = {key: state for key, state in bank.states.items() if key in keys}
    terms = {source: bank.terms[source] for _, source in states if source in bank.terms}
    sources = Sources(
        {name: codes for name, codes in matrix.sources.levels.items() if name in given},
        {
            name: narrow_events(table)
            for name, table in matrix.sources.events.items()
            if available(table.inputs[None])
        },
    )
    return (
        replace(bank, features=features, states=states, terms=terms),
        TrainingMatrix(matrix.plain[kept[:plain]], matrix.learned[:, kept[plain:]], sources),
    )

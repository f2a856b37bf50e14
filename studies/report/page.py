"""Draws the page."""

from html import escape

from ...searchers.model import Model
from .dossier import Dossier


def render_report(model: Model, dossier: Dossier, title: str) -> str:
    """Return one HTML page that needs no other file."""
    found = model.assessment
    return f"<!doctype html><h1>{escape(title)}</h1><p>{escape(found.metric)} {found.estimate:.4g}"

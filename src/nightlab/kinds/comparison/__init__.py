"""Hypotheses that compare a treatment with a control. Start at stages.py."""

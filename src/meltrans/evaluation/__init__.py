"""Scoring through the same pipeline that users run: metrics, noise sweep and reports."""

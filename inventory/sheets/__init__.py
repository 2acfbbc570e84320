"""Imports and exports of spreadsheets."""

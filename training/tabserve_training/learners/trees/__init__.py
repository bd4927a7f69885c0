"""Oblivious trees, grown by CatBoost."""

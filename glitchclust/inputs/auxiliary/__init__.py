"""Auxiliary channels: their triggers, their time series and their slow trends."""

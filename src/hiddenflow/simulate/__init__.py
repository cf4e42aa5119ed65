"""Flows with a known answer, to try hiddenflow on."""

"""Write a run out: on a grid in several formats, at probes, and as one picture."""
